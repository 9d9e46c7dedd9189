// Paths made from the cell polygons in the data. Nothing here knows whether they are hexagons.
"use strict";

const { corners, cells, centres } = data.map;
const units = cells.map((_, unit) => unit);

const pathThrough = (points) => `M${points.join("L")}`;
const polygon = (unit) => cells[unit].map((corner) => corners[corner]);
const cellPaths = units.map((unit) => new Path2D(`${pathThrough(polygon(unit))}Z`));

/** For each cell, its sides as {from, to, across}: two corners, and the cell beyond if there is one. */
const sides = (() => {
  const key = (from, to) => from * corners.length + to;
  const ends = cells.map((cell) => cell.map((from, i) => [from, cell[(i + 1) % cell.length]]));
  const owners = new Map(ends.flatMap((pairs, unit) => pairs.map(([from, to]) => [key(from, to), unit])));
  return ends.map((pairs) => pairs.map(([from, to]) => ({ from, to, across: owners.get(key(to, from)) })));
})();

/** The sides between cells of different clusters, as an SVG path. */
function bordersPath(clusters) {
  return units
    .flatMap((unit) =>
      sides[unit].filter(({ across }) => across > unit && clusters[across] !== clusters[unit]),
    )
    .map(({ from, to }) => pathThrough([corners[from], corners[to]]))
    .join("");
}

/** Closed loops round the cells that pass a test, as an SVG path. */
function outlinePath(includes) {
  const onward = new Map();
  for (const { from, to, across } of units.filter(includes).flatMap((unit) => sides[unit])) {
    if (across === undefined || !includes(across)) onward.set(from, [...(onward.get(from) ?? []), to]);
  }
  let path = "";
  for (const start of onward.keys()) {
    const loop = [];
    for (let corner = start; onward.get(corner).length; corner = onward.get(corner).pop()) {
      loop.push(corners[corner]);
    }
    if (loop.length) path += `${pathThrough(loop)}Z`;
  }
  return path;
}

const hitTester = element("canvas").getContext("2d");

/** The cell under a pointer event on a map, or null. */
function unitAt(map, event) {
  const box = map.getBoundingClientRect();
  const x = ((event.clientX - box.left) / box.width) * data.map.width;
  const y = ((event.clientY - box.top) / box.height) * data.map.height;
  const gap = (unit) => (centres[unit][0] - x) ** 2 + (centres[unit][1] - y) ** 2;
  const nearest = units.reduce((best, unit) => (gap(unit) < gap(best) ? unit : best));
  return hitTester.isPointInPath(cellPaths[nearest], x, y) ? nearest : null;
}
