// Paints the maps. Cells go on a canvas; borders and marks are shared paths that every map shows on top.
"use strict";

const SEAM_FROM = 9; // pixels to a cell, below which seams would drown the colours
const [FIRST_PAINT_SLICE, PAINT_SLICE] = [150, 20]; // milliseconds
const NOVEL_COLOR = getComputedStyle(document.documentElement).getPropertyValue("--alarm");
const mainMap = byId("main-map");
const ringed = new Set(data.ringed); // the cells that hold novel rows

/** The radius of a cell's dot or, if it has one, of the ring round it. */
const markRadius = (unit, cellSize) => data.dots.radii[unit] + (2 * ringed.has(unit)) / cellSize;

/** Clear a map's canvas, at a resolution fit for print, and draw in the map's own coordinates. */
function freshContext(map) {
  const canvas = map.querySelector("canvas");
  const cellSize = Math.max(map.clientWidth, 1) / data.map.width;
  const scale = cellSize * Math.max(2, devicePixelRatio);
  canvas.width = Math.ceil(data.map.width * scale);
  canvas.height = Math.ceil(data.map.height * scale);
  const context = canvas.getContext("2d");
  context.scale(canvas.width / data.map.width, canvas.height / data.map.height);
  context.lineWidth = 1 / cellSize;
  return { context, cellSize, seams: cellSize >= SEAM_FROM };
}

function paintCells({ context, seams }, colorOf) {
  for (const unit of units) {
    const color = colorOf(unit);
    context.fillStyle = color ?? data.empty;
    context.fill(cellPaths[unit]);
    if (!seams) context.fill(cellPaths[unit]); // again, to close the hairlines that antialiasing leaves
  }
  if (!seams) return;
  for (const unit of units) {
    context.strokeStyle = colorOf(unit) ? "#ffffff40" : data.rule;
    context.stroke(cellPaths[unit]);
  }
}

const clusterTint = (unit) => data.palettes.tints[clusterOf(unit)];

/** Each cell in its cluster's tint, with a dot whose area is its number of rows. */
function paintClusters(surface) {
  const { context, cellSize } = surface;
  paintCells(surface, clusterTint);
  for (const unit of units) {
    context.beginPath();
    context.arc(...centres[unit], data.dots.radii[unit], 0, 2 * Math.PI);
    context.fillStyle = data.palettes.clusters[clusterOf(unit)];
    context.fill();
  }
  context.strokeStyle = NOVEL_COLOR;
  context.lineWidth = 1.5 / cellSize;
  for (const unit of ringed) {
    context.beginPath();
    context.arc(...centres[unit], markRadius(unit, cellSize), 0, 2 * Math.PI);
    context.stroke();
  }
}

function paint(map) {
  const surface = freshContext(map);
  const layer = layerOf(map);
  if (layer)
    paintCells(surface, (unit) => (layer.colors ?? data.palettes[layer.palette])[layer.shades[unit]]);
  else if (map.id === "path-map") paintCells(surface, clusterTint);
  else paintClusters(surface);
}

/** The layer that a map shows; undefined for the clusters. */
const layerOf = (map) => data.layers[map === mainMap ? state.layer : map.dataset.layer];

// Maps are painted in slices of time, so that a page with hundreds of them answers at once.
const unpainted = new Set();

function paintQueued(milliseconds) {
  const end = performance.now() + milliseconds;
  for (const map of unpainted) {
    if (performance.now() > end) return setTimeout(paintQueued, 0, PAINT_SLICE);
    unpainted.delete(map);
    paint(map);
  }
}

const resized = new ResizeObserver((entries) => {
  for (const { target } of entries) unpainted.add(target);
  paintQueued(FIRST_PAINT_SLICE);
});
all(".map").forEach((map) => resized.observe(map));
addEventListener("beforeprint", () => paintQueued(Infinity));

const setPath = (id, path) => byId(id).setAttribute("d", path);

watch(["k", "layer"], () => paint(mainMap));

watch(["k"], () => {
  all("#cover-map, #path-map").forEach(paint);
  setPath("borders", bordersPath(currentCut().clusters));
});

const wholeOutline = outlinePath(() => true);

/** A ring round a cell that is too small to be found by its outline alone. */
function locator(unit) {
  const radius = Math.max(data.map.width, data.map.height) / 25;
  if (unit === undefined || radius < 1.5) return "";
  return `M${centres[unit]}m${-radius},0a${radius},${radius} 0 1 0 0,-0.001`;
}

watch(["selection"], () => {
  const outline = outlinePath(isSelected);
  setPath("selected", outline + locator(state.selection?.unit));
  setPath("veil", state.selection && !("unit" in state.selection) ? wholeOutline + outline : "");
});

watch(["hover"], () =>
  setPath("hovered", state.hover === null ? "" : `${pathThrough(polygon(state.hover))}Z`),
);
