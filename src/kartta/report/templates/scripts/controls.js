// The layer switch, the number of clusters, and the buttons and panels that follow the selection.
"use strict";

const variablePicker = byId("variable");

function onClick(selector, act) {
  addEventListener("click", (event) => {
    const target = event.target.closest(selector);
    if (target) act(target, event);
  });
}

// Inside a notebook's frame, a link to "#map" would load the notebook's own address.
onClick('a[href^="#"]', (link, event) => {
  event.preventDefault();
  goTo(link.getAttribute("href").slice(1));
});

function goTo(id) {
  byId(id).scrollIntoView();
  byId(id).focus({ preventScroll: true });
}

const chooseLayer = (value) => update({ layer: value === "" ? null : Number(value) });

byId("layers").addEventListener("change", (event) => chooseLayer(event.target.value));

onClick(".plane figcaption button", (button) => {
  chooseLayer(button.value);
  goTo("map");
});

watch(["layer"], () => {
  const value = String(state.layer ?? "");
  const radios = all("#layers input");
  for (const radio of radios) radio.checked = radio.value === value;
  variablePicker.value = radios.some((radio) => radio.checked) ? "" : value;
  variablePicker.classList.toggle("chosen", variablePicker.value !== "");
  for (const legend of all("#legends > *")) legend.hidden = legend.dataset.layer !== value;
});

const sliders = all(".cut-control input");

for (const slider of sliders) {
  slider.addEventListener("input", () => {
    // The text above changes height, and the control must stay under the pointer.
    const before = slider.getBoundingClientRect().top;
    const k = Number(Object.keys(data.cuts)[slider.value]);
    update({ k, selection: state.selection && "cluster" in state.selection ? null : state.selection });
    scrollBy({ top: slider.getBoundingClientRect().top - before, behavior: "instant" });
  });
}

watch(["k"], () => {
  for (const part of all("[data-cut]")) part.hidden = Number(part.dataset.cut) !== state.k;
  for (const slider of sliders) {
    slider.value = Object.keys(data.cuts).indexOf(String(state.k));
    slider.ariaValueText = counted(state.k, "cluster");
  }
});

const planeFilter = byId("plane-filter");

if (planeFilter) {
  planeFilter.addEventListener("input", () => update({ filter: planeFilter.value }));
  watch(["filter"], () => {
    const [planes, parts] = [all(".plane"), state.filter.split(",").map(searchKey).filter(Boolean)];
    for (const plane of planes) {
      const name = searchKey(plane.querySelector("figcaption").textContent);
      plane.hidden = parts.length > 0 && !parts.some((part) => name.includes(part));
    }
    for (const group of all(".plane-group")) group.hidden = !group.querySelector(".plane:not([hidden])");
    const shown = planes.filter((plane) => !plane.hidden).length;
    byId("plane-count").textContent = parts.length ? `${shown} of ${planes.length}` : "";
    if (planeFilter.value !== state.filter) planeFilter.value = state.filter;
  });
}

const classOf = (key) => ({
  layer: Number(key.closest("[data-layer]").dataset.layer),
  level: Number(key.dataset.level),
});

function isChosenClass(key) {
  const { layer, level } = classOf(key);
  return state.selection?.layer === layer && state.selection.level === level;
}

onClick("[data-level]", (key) => update({ selection: isChosenClass(key) ? null : classOf(key) }));

onClick("[data-cluster]", (button) => toggle("cluster", Number(button.dataset.cluster)));

onClick("#clear", () => update({ selection: null }));

function selectedCount() {
  if (selectedEpisode()) return selectedEpisode().length;
  if (isClassOfRows()) return selectedLayer().sizes[state.selection.level];
  return units.filter(isSelected).reduce((sum, unit) => sum + data.hits[unit], 0);
}

function selectionName() {
  const [{ cluster, unit, level }, layer] = [state.selection, selectedLayer()];
  if (selectedEpisode()) return `Episode ${state.selection.episode}`;
  if (layer) return `${isClassOfRows() ? "" : "Cells of "}${layer.name}: ${layer.levels[level]}`;
  return unit === undefined ? currentCut().names[cluster] : `Cell ${unit}`;
}

/** What stands beside the selection's name: a cell's cluster, or which cells a class marks. */
function selectionRemark() {
  const [{ unit }, layer] = [state.selection, selectedLayer()];
  if (layer) return [`Marked where it is the commonest${layer.marks ? ", or commoner than overall" : ""}.`];
  return unit === undefined ? [] : clusterKey(unit);
}

watch(["selection", "k"], () => {
  const { cluster, unit } = state.selection ?? {};
  for (const button of all("[data-cluster]")) {
    button.ariaPressed = String(Number(button.dataset.cluster) === cluster);
  }
  for (const key of all("[data-level]")) key.ariaPressed = String(isChosenClass(key));
  byId("selection-bar").hidden = byId("listing").hidden = !state.selection;
  if (!state.selection) return;
  const summary = `${selectionName()} · ${counted(selectedCount(), data.noun)}`;
  for (const id of ["selection-summary", "listing-title", "announcer"]) byId(id).textContent = summary;
  byId("listing-cluster").replaceChildren(...selectionRemark());
  byId("cell-caption").hidden = unit === undefined;
  byId("cell-values").replaceChildren(...(unit === undefined ? [] : cellValues(unit)));
});
