// Places the clusters' numbers on a map, clear of each other and of the dots that matter.
"use strict";

const [PIN_RADIUS, PIN_STEP, PIN_STEPS] = [11, 4, 14]; // pixels, pixels, and steps each way
// What a place costs, in pixels of straying from the pin's own cell.
const [OUTSIDE_COST, HIDING_COST, NOVEL_COST, OVERLAP_COST] = [12, 400, 100, 1e4];

const pinOffsets = (() => {
  const steps = Array.from({ length: 2 * PIN_STEPS + 1 }, (_, n) => (n - PIN_STEPS) * PIN_STEP);
  return steps.flatMap((x) => steps.map((y) => [x, y, Math.hypot(x, y)])).sort((a, b) => a[2] - b[2]);
})();

/** What it costs to hide a cell's dot: the more, the fewer dots its cluster has. */
function hidingCosts() {
  const dots = currentCut().names.map(() => 0);
  for (const unit of units) dots[clusterOf(unit)] += data.hits[unit] > 0;
  const cost = (unit) => HIDING_COST / dots[clusterOf(unit)] ** 1.5 + NOVEL_COST * ringed.has(unit);
  return units.map((unit) => (data.hits[unit] ? cost(unit) : 0));
}

/** The cheapest place for a pin, in pixels, and whether it lies outside its cluster. */
function pinPlace(anchor, cellSize, costs, taken) {
  const [left, top] = centres[anchor].map((coordinate) => coordinate * cellSize);
  const gap = (unit, x, y) => Math.hypot(centres[unit][0] * cellSize - x, centres[unit][1] * cellSize - y);
  const nearby = units.filter((unit) => gap(unit, left, top) < 2 * PIN_STEPS * PIN_STEP);
  const fits = (at, cells) => at >= 0 && at <= cells * cellSize;
  let best = { cost: Infinity };
  for (const [right, down, strayed] of pinOffsets) {
    if (strayed >= best.cost) break;
    const [x, y] = [left + right, top + down];
    if (!fits(x, data.map.width) || !fits(y, data.map.height)) continue;
    const overlaps = taken.filter((pin) => Math.hypot(pin.x - x, pin.y - y) < 2 * PIN_RADIUS + 2);
    let [cost, under, least] = [strayed + OVERLAP_COST * overlaps.length, anchor, Infinity];
    if (cost >= best.cost) continue;
    for (const unit of nearby) {
      const [away, radius] = [gap(unit, x, y), markRadius(unit, cellSize) * cellSize];
      if (away < PIN_RADIUS + radius) cost += costs[unit];
      if (away < least) [under, least] = [unit, away];
    }
    const outside = clusterOf(under) !== clusterOf(anchor);
    cost += OUTSIDE_COST * outside;
    if (cost < best.cost) best = { cost, x, y, outside, reach: strayed, angle: Math.atan2(-down, -right) };
  }
  return best;
}

function placePins(map) {
  const cellSize = Math.max(map.clientWidth, 1) / data.map.width;
  const [costs, taken] = [hidingCosts(), []];
  // The pins of the smallest patches come last in the list, and have the least choice.
  const pins = currentCut().pins.toReversed().map((anchor) => {
    const place = pinPlace(anchor, cellSize, costs, taken);
    const pin = element("span", { className: `pin${place.outside ? " outside" : ""}` }, clusterOf(anchor));
    const reach = `${place.reach - markRadius(anchor, cellSize) * cellSize}px`;
    const properties = { x: place.x / cellSize, y: place.y / cellSize, reach, angle: `${place.angle}rad` };
    for (const [name, value] of Object.entries(properties)) pin.style.setProperty(`--${name}`, value);
    taken.push(place);
    return pin;
  });
  map.querySelector(".pins").replaceChildren(...pins);
}

const pinned = all(".pins").map((pins) => pins.parentElement);
const pinsResized = new ResizeObserver((entries) => entries.forEach(({ target }) => placePins(target)));
pinned.forEach((map) => pinsResized.observe(map));
watch(["k"], () => pinned.forEach(placePins));
