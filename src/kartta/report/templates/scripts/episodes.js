// The list of episodes, one episode's sensors against their expected values, and the path over the map.
"use strict";

onClick("[data-episode]", (row) => toggle("episode", Number(row.dataset.episode)));

function traceCharts(episode) {
  const { axis, at } = episode;
  const during = () => shape("during", box(...episode.during));
  const line = (kind, heights) => shape(kind, polyline(at, heights, axis));
  const key = (kind, text) => element("span", { className: `key ${kind}` }, text);
  const caption = (name, ...keys) => element("p", { className: "note" }, element("strong", {}, name), ...keys);
  const sensors = episode.traces.flatMap(({ name, ticks, observed, expected, byCell }) => [
    caption(
      name,
      key("observed", "observed"),
      key("expected", byCell ? "expected: the value of each row's cell" : "expected from the other columns"),
    ),
    panel("trace", ticks, axis, during(), line("expected", expected), line("observed", observed)),
  ]);
  const score = panel("trace", episode.ticks, axis, during(), limitLine(), line("observed", episode.scores));
  return element("div", { className: "chart" }, ...sensors, caption("Novelty score"), score, ...timeLabels(axis));
}

let shownEpisode = null;

// The largest is shown until another is chosen, and that stays while its cells are explored.
watch(["selection"], () => {
  const chosen = state.selection?.episode;
  for (const row of all("[data-episode]")) {
    row.querySelector("button").ariaPressed = String(Number(row.dataset.episode) === chosen);
  }
  const number = chosen ?? shownEpisode ?? series.largest;
  if (number === shownEpisode) return;
  shownEpisode = number;
  const [list, row] = [byId("episodes"), document.querySelector(`[data-episode="${number}"]`)];
  const [{ top, bottom }, frame] = [row, list].map((each) => each.getBoundingClientRect());
  if (chosen && (top < frame.top || bottom > frame.bottom)) list.scrollTop += top - frame.top - frame.height / 2;
  byId("episode-title").textContent = `Episode ${number}: ${row.dataset.period}`;
  byId("episode-reason").textContent = `At its peak: ${row.dataset.reason}.`;
  byId("traces").replaceChildren(traceCharts(series.episodes[number]));
});

watch(["selection"], () => {
  const stops = (selectedEpisode() ?? series).path.map((unit) => centres[unit]);
  const legs = stops.slice(1).map((stop, n) =>
    svgElement("path", { d: pathThrough([stops[n], stop]), opacity: 0.3 + (0.7 * (n + 2)) / stops.length }),
  );
  const ends = stops.length ? [["first", stops[0]], ["last", stops.at(-1)]] : [];
  const marks = ends.flatMap(([end, at]) => [shape(end, `M${at}h0.001`), shape(`${end} inner`, `M${at}h0.001`)]);
  byId("path-line").replaceChildren(...legs, ...marks);
  byId("path-title").textContent = selectedEpisode()
    ? `The path of episode ${state.selection.episode}`
    : "The path over the map";
});
