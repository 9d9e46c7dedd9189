// The control chart and the band of states: they show the selection, and set it.
"use strict";

const REACH = 5; // pixels from the pointer within which a peak is found
const bins = series.edges.map((_, bin) => bin);
const binBoxes = (chosen, heights, bottom = 0) =>
  chosen.map((bin) => box(...series.edges[bin], bottom, heights?.[bin])).join("");
const scored = bins.filter((bin) => series.highest[bin] >= 0);
const alarmed = bins.filter((bin) => series.alarmed[bin]);

const [chosenTimes, chosenMarks, cursor] = [shape("chosen"), shape("marks"), shape("cursor")];
const stateShapes = svgElement("g", {});
const scorePanel = panel(
  "scores",
  series.ticks,
  series.axis,
  chosenTimes,
  shape("highest", binBoxes(scored, series.highest)),
  shape("alarm", binBoxes(alarmed.filter((bin) => series.highest[bin] >= series.limit), series.highest, series.limit)),
  shape("median", binBoxes(scored, series.medians)),
  limitLine(),
  cursor,
);
const bandPanel = panel("band", [[0.5, "state"]], series.axis, stateShapes);

byId("control-chart").append(
  panel("rug", [], series.axis, shape("alarm", binBoxes(alarmed))),
  scorePanel,
  bandPanel,
  panel("rug", [], series.axis, chosenMarks),
  ...timeLabels(series.axis),
);

watch(["k"], () => {
  const floors = bins.map(() => 0);
  const shapes = series.shares[state.k].map((shares, cluster) => {
    const boxes = bins
      .filter((bin) => shares[bin] > 0)
      .map((bin) => box(...series.edges[bin], floors[bin], (floors[bin] += (shares[bin] * CHART_HEIGHT) / 100)));
    return svgElement("path", { d: boxes.join(""), fill: data.palettes.clusters[cluster] });
  });
  stateShapes.replaceChildren(...shapes);
});

const visitBytes = Uint8Array.from(atob(series.visits.bits), (letter) => letter.charCodeAt(0));

/** The bins that hold a row of the selection. */
function selectedBins() {
  const episode = selectedEpisode();
  if (episode) return bins.slice(episode.bins[0], episode.bins[1] + 1);
  const visited = new Uint8Array(visitBytes.length / units.length);
  for (const unit of units.filter(isSelected)) {
    for (let n = 0; n < visited.length; n++) visited[n] |= visitBytes[unit * visited.length + n];
  }
  const bit = (n) => visited[n >> 3] & (128 >> n % 8);
  return bins.filter((bin) => bit(Math.floor(bin / series.visits.stride)));
}

watch(["selection", "k"], () => {
  const boxes = binBoxes(selectedBins());
  for (const marks of [chosenTimes, chosenMarks]) marks.setAttribute("d", boxes);
});

const episodeAt = (bin) =>
  Object.keys(series.episodes).find((n) => series.episodes[n].bins[0] <= bin && bin <= series.episodes[n].bins[1]);

/** The bin under the pointer or, on the scores, the worst within reach: a peak can be under a pixel wide. */
function binAt(strip, event) {
  const { left, width } = strip.querySelector("svg").getBoundingClientRect();
  const away = (bin) => {
    const [start, end] = series.edges[bin].map((x) => left + (x * width) / CHART_WIDTH);
    return Math.max(start - event.clientX, event.clientX - end, 0);
  };
  const near = bins.filter((bin) => away(bin) <= REACH).sort((a, b) => away(a) - away(b));
  if (strip === bandPanel) return near[0];
  const rank = (bin) => series.alarmed[bin] + (episodeAt(bin) !== undefined);
  return near.sort((a, b) => rank(b) - rank(a) || series.highest[b] - series.highest[a])[0];
}

function commonestState(bin) {
  const shares = series.shares[state.k].map((each) => each[bin]);
  return Math.max(...shares) > 0 ? shares.indexOf(Math.max(...shares)) : null;
}

function binTooltip(strip, bin) {
  const [unit, episode, size] = [series.units[bin], episodeAt(bin), series.sizes[bin]];
  const lines = [element("strong", {}, series.times[bin])];
  const say = (...parts) => lines.push(element("p", {}, ...parts));
  if (strip === bandPanel) {
    series.shares[state.k].forEach((shares, cluster) => {
      if (shares[bin] > 0) say(`${currentCut().names[cluster]}${shares[bin] < 100 ? `: ${shares[bin]}%` : ""}`);
    });
    return lines;
  }
  say(`Score ${series.scores[bin]}${size > 1 ? `, the highest of ${counted(size, "row")}` : ""}`);
  if (unit >= 0) say(...clusterKey(unit), `, cell ${unit}`);
  if (series.alarmed[bin]) say(episode ? `Episode ${episode}` : "In an episode that is not listed");
  return lines;
}

function pointAtBin(strip, bin, event) {
  const found = bin !== undefined;
  const hover = found && series.units[bin] >= 0 ? series.units[bin] : null;
  if (hover !== state.hover) update({ hover });
  cursor.setAttribute("d", found ? binBoxes([bin]) : "");
  if (found) openTooltip(binTooltip(strip, bin), event.clientX, event.clientY);
  else tooltip.hidden = true;
}

function chooseBin(strip, bin) {
  if (bin === undefined) return update({ selection: null });
  if (strip === bandPanel) return toggle("cluster", commonestState(bin));
  if (episodeAt(bin)) return toggle("episode", Number(episodeAt(bin)));
  toggle("unit", series.units[bin] < 0 ? null : series.units[bin]);
}

for (const strip of all("#control-chart .strip").slice(0, 3)) {
  strip.addEventListener("pointermove", (event) => {
    if (event.pointerType !== "touch") pointAtBin(strip, binAt(strip, event), event);
  });
  strip.addEventListener("pointerleave", () => pointAtBin(strip, undefined));
  strip.addEventListener("click", (event) => chooseBin(strip, binAt(strip, event)));
}
