// Pointing at a cell, by mouse, finger or arrow keys: the tooltip, the readings and the click.
"use strict";

const tooltip = byId("tooltip");
const TOOLTIP_GAP = 16;
const [LETTER_WIDTH, NARROWEST_LEGEND] = [6.5, 140]; // pixels

/** The values worth showing for a cell: those of the map pointed at, then its most telling variables. */
function cellValues(unit, shownLayer) {
  const layers = new Set([shownLayer, ...data.telling[unit].map((index) => data.layers[index])]);
  return [...layers]
    .filter((layer) => layer && layer.palette !== "counts")
    .map((layer) =>
      element("div", {}, element("dt", {}, layer.name), element("dd", {}, valueText(layer, unit))),
    );
}

function clusterKey(unit) {
  const swatch = element("i", { className: "swatch" });
  swatch.style.background = data.palettes.clusters[clusterOf(unit)];
  return [swatch, currentCut().names[clusterOf(unit)]];
}

function cellTooltip(map, unit) {
  return [
    element("strong", {}, `Cell ${unit} · ${counted(data.hits[unit], data.noun)}`),
    element("p", {}, ...clusterKey(unit)),
    element("dl", { className: "values" }, ...cellValues(unit, layerOf(map))),
    element("small", {}, "Trained values are smoothed over nearby cells."),
  ];
}

function openTooltip(content, x, y) {
  tooltip.replaceChildren(...content);
  tooltip.hidden = false;
  const beside = (at, size, room) =>
    Math.max(0, at + TOOLTIP_GAP + size <= room ? at + TOOLTIP_GAP : at - TOOLTIP_GAP - size);
  const { clientWidth, clientHeight } = document.documentElement;
  tooltip.style.left = `${scrollX + beside(x, tooltip.offsetWidth, clientWidth)}px`;
  tooltip.style.top = `${scrollY + beside(y, tooltip.offsetHeight, clientHeight)}px`;
}

function pointAt(map, unit, x, y) {
  if (unit !== state.hover) update({ hover: unit });
  if (unit === null) tooltip.hidden = true;
  else openTooltip(cellTooltip(map, unit), x, y);
}

for (const map of all(".map")) {
  map.addEventListener("pointermove", (event) => {
    if (event.pointerType !== "touch") pointAt(map, unitAt(map, event), event.clientX, event.clientY);
  });
  map.addEventListener("pointerleave", () => pointAt(map, null));
  map.addEventListener("click", (event) => toggle("unit", unitAt(map, event)));
}

function pointByKey(unit) {
  const box = mainMap.getBoundingClientRect();
  const [x, y] = centres[unit].map((coordinate) => (coordinate * box.width) / data.map.width);
  pointAt(mainMap, unit, box.left + x, box.top + y);
  byId("announcer").textContent = tooltip.innerText;
}

mainMap.addEventListener("keydown", (event) => {
  const { columns } = data.map;
  const unit = state.hover ?? state.selection?.unit ?? 0;
  const moves = {
    ArrowLeft: unit % columns > 0 ? -1 : 0,
    ArrowRight: unit % columns < columns - 1 ? 1 : 0,
    ArrowUp: unit >= columns ? -columns : 0,
    ArrowDown: unit + columns < units.length ? columns : 0,
  };
  if (event.key in moves) pointByKey(unit + moves[event.key]);
  else if (event.key === "Enter" || event.key === " ") toggle("unit", unit);
  else return;
  event.preventDefault();
});
mainMap.addEventListener("focus", () => {
  if (mainMap.matches(":focus-visible")) pointByKey(state.selection?.unit ?? 0);
});
mainMap.addEventListener("blur", () => pointAt(mainMap, null));

addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  tooltip.hidden = true;
  update({ selection: null });
});

/** Mark a cell's value on a legend: a label along a ramp, or one key among the others. */
function showReading(legend, width, unit) {
  const layer = data.layers[legend.dataset.layer];
  const shade = layer.shades[unit] ?? -1;
  legend.classList.toggle("reading", shade >= 0);
  all("li", legend).forEach((key, level) => key.classList.toggle("read", level === shade));
  const label = legend.querySelector("b");
  if (!label || shade < 0) return;
  const at = (100 * shade) / (data.palettes[layer.palette].length - 1);
  label.textContent = valueText(layer, unit);
  label.style.setProperty("--at", `${at}%`);
  for (const tick of all("span", legend)) {
    const gap = Math.abs(parseFloat(tick.style.getPropertyValue("--at")) - at) * (width / 100);
    const letters = Math.max(label.textContent.length, tick.textContent.length) + 2;
    tick.classList.toggle("covered", gap < letters * LETTER_WIDTH);
  }
}

const legends = all(".legend");

watch(["hover", "selection"], () => {
  const widths = legends.map((legend) => Math.max(legend.firstElementChild?.clientWidth, NARROWEST_LEGEND));
  legends.forEach((legend, n) => showReading(legend, widths[n], state.hover ?? state.selection?.unit));
});
