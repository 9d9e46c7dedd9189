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

onClick(".plane button", (button) => {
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

byId("cluster-count").addEventListener("input", (event) => {
  // The descriptions above change height, and the control must stay under the pointer.
  const before = event.target.getBoundingClientRect().top;
  const k = Number(Object.keys(data.cuts)[event.target.value]);
  update({ k, selection: state.selection && "unit" in state.selection ? state.selection : null });
  scrollBy({ top: event.target.getBoundingClientRect().top - before, behavior: "instant" });
});

watch(["k"], () => {
  for (const part of all("[data-cut]")) part.hidden = Number(part.dataset.cut) !== state.k;
  byId("cluster-count").value = Object.keys(data.cuts).indexOf(String(state.k));
  byId("cluster-count").ariaValueText = counted(state.k, "cluster");
});

onClick("[data-cluster]", (button) => {
  const cluster = Number(button.dataset.cluster);
  update({ selection: state.selection?.cluster === cluster ? null : { cluster } });
});

onClick("#clear", () => update({ selection: null }));

const selectedCount = () => units.filter(isSelected).reduce((sum, unit) => sum + data.hits[unit], 0);

watch(["selection", "k"], () => {
  const { cluster, unit } = state.selection ?? {};
  for (const button of all("[data-cluster]")) {
    button.ariaPressed = String(Number(button.dataset.cluster) === cluster);
  }
  byId("selection-bar").hidden = byId("listing").hidden = !state.selection;
  if (!state.selection) return;
  const isCell = unit !== undefined;
  const summary = `${isCell ? `Cell ${unit}` : currentCut().names[cluster]} · ${counted(selectedCount(), data.noun)}`;
  for (const id of ["selection-summary", "listing-title", "announcer"]) byId(id).textContent = summary;
  byId("listing-cluster").replaceChildren(...(isCell ? clusterKey(unit) : []));
  byId("cell-values").replaceChildren(...(isCell ? cellValues(unit) : []));
});
