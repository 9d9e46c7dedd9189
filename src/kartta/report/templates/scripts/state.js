// The embedded data, what the reader has chosen, and small helpers for the other scripts.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

const state = {
  k: data.k,
  layer: null, // an index into data.layers, or null for the clusters
  selection: null, // {unit}, {unit, row}, {cluster}, {episode}, or a class as {layer, level}
  filter: "", // of the planes' names
  // The browser keeps the choices with the page's place in its history, for Back and for a reload.
  ...(history.state?.key === data.key && history.state.choices),
  hover: null, // a unit
};
const watchers = [];

/** Call `react` now, and again whenever one of these parts of the state is set. */
function watch(keys, react) {
  watchers.push({ keys, react });
  react();
}

function update(changes) {
  Object.assign(state, changes);
  for (const { keys, react } of watchers) {
    if (keys.some((key) => key in changes)) react();
  }
  if (!("hover" in changes)) history.replaceState({ key: data.key, choices: state }, "");
}

const currentCut = () => data.cuts[state.k];
const clusterOf = (unit) => currentCut().clusters[unit];

/** The layer of the selected class, if a class is selected. */
const selectedLayer = () => data.layers[state.selection?.layer];

const selectedEpisode = () => data.series?.episodes[state.selection?.episode];

/** Select a unit, a cluster or an episode; or nothing, if it is null or selected already. */
function toggle(kind, value) {
  update({ selection: value === null || state.selection?.[kind] === value ? null : { [kind]: value } });
}

let marks = new Set();

watch(["selection"], () => {
  marks = new Set(selectedEpisode()?.cells ?? selectedLayer()?.marks?.[state.selection.level]);
});

function isSelected(unit) {
  const { selection } = state;
  if (!selection) return false;
  if ("episode" in selection) return marks.has(unit);
  if ("level" in selection) return marks.has(unit) || selectedLayer().shades[unit] === selection.level;
  return "cluster" in selection ? clusterOf(unit) === selection.cluster : unit === selection.unit;
}

/** Whether the selection is a class whose own rows the page has. Any other is the rows of its cells. */
const isClassOfRows = () => Boolean(selectedLayer()?.sizes && data.rows && !data.applied);

const searchKey = (text) => text.normalize("NFC").trim().toLowerCase();

const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

/** A new element. Strings become text nodes, so users' text is never read as markup. */
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

const numberFormat = new Intl.NumberFormat("en", { maximumSignificantDigits: 15, useGrouping: "min2" });

/** A number that is already rounded, as text. A date is text already. */
function spell(value) {
  if (typeof value !== "number") return value ?? "–";
  const size = Math.abs(value);
  const extreme = size > 0 && (size < 1e-5 || size >= 1e15);
  return (extreme ? value.toExponential() : numberFormat.format(value)).replaceAll("-", "−");
}

function valueText(layer, unit) {
  if (!layer.levels) return spell(layer.values[unit]);
  if (layer.shades[unit] < 0) return "–";
  return layer.levels[layer.shades[unit]] + (layer.values.length ? ` (${layer.values[unit]}%)` : "");
}
