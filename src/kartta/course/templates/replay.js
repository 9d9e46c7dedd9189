// The player: the neurons over the data at each kept step of training, with the rate and the radius.
"use strict";

const replays = JSON.parse(document.getElementById("replays").textContent);
const byId = (id) => document.getElementById(id);
const [stage, slider, play] = ["stage", "slider", "play"].map(byId);
const buttons = [...document.querySelectorAll(".runs button")];
const MARGIN = { left: 56, right: 16, top: 14, bottom: 44 };
const MOST_NUMBERED = 40;
const MOST_KEYS = 27;
const TRAIL = 8; // frames
const SECONDS = 10;

let run, drawFrame;
let request = null;

function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

const line = (points) => "M" + points.map(([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L");
const colorOf = (group) => run.colors[run.names.length ? group : 0] ?? "#999";
const spelled = (value, digits) => String(Number(value.toPrecision(digits))).replace("-", "−");

// Each sample or neuron is a list of points in the data's coordinates: one, or those of its curve.
function shapeOf(values, height) {
  if (run.kind === "curves") return values.map((value, place) => [place + 1, value]);
  return [run.kind === "line" ? [values[0], height] : values];
}

function extent(points, axis) {
  let [low, high] = [Infinity, -Infinity];
  for (const point of points) [low, high] = [Math.min(low, point[axis]), Math.max(high, point[axis])];
  return { middle: (low + high) / 2, size: 1.08 * (high - low) || 1 };
}

function ticks(low, high, count, least) {
  const rough = Math.max((high - low) / count, least);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => (first + n) * step);
}

// Draws axes that hold these points, and returns the function that takes a point to the screen.
function drawAxes(points) {
  const box = stage.getBoundingClientRect();
  const width = Math.max(1, box.width - MARGIN.left - MARGIN.right);
  const height = Math.max(1, box.height - MARGIN.top - MARGIN.bottom);
  const [x, y] = [extent(points, 0), extent(points, 1)];
  if (run.toScale && run.kind === "plane") {
    const stretch = x.size < 0.6 * y.size ? 2 : 1; // tall data would be a thin strip on a wide screen
    const unit = Math.max(x.size / width, y.size / height);
    [x.size, y.size] = [Math.max(x.size, (unit * width) / stretch), unit * height];
  }
  const [centre, middle, bottom] = [MARGIN.left + width / 2, MARGIN.top + height / 2, MARGIN.top + height];
  const place = ([a, b]) => [
    centre + ((a - x.middle) / x.size) * width,
    middle - ((b - y.middle) / y.size) * height,
  ];
  const along = (axis, count, least) =>
    ticks(axis.middle - axis.size / 2, axis.middle + axis.size / 2, count, least);

  stage.setAttribute("viewBox", `0 0 ${box.width} ${box.height}`);
  for (const tick of along(x, width / 70, run.kind === "curves" ? 1 : 0)) {
    const [at] = place([tick, 0]);
    add(stage, "line", { class: "rule", x1: at, x2: at, y1: MARGIN.top, y2: bottom });
    add(stage, "text", { x: at, y: bottom + 18, "text-anchor": "middle" }, spelled(tick, 10));
  }
  for (const tick of along(y, height / 55, run.kind === "line" ? 1 : 0)) {
    const [, at] = place([0, tick]);
    if (run.kind === "line" && tick < 1) continue;
    add(stage, "line", { class: "rule", x1: MARGIN.left, x2: MARGIN.left + width, y1: at, y2: at });
    add(stage, "text", { x: MARGIN.left - 8, y: at + 4, "text-anchor": "end" }, spelled(tick, 10));
  }
  add(stage, "text", { x: centre, y: bottom + 38, "text-anchor": "middle" }, run.axes[0]);
  add(
    stage,
    "text",
    { transform: `translate(12 ${middle}) rotate(-90)`, "text-anchor": "middle" },
    run.axes[1],
  );
  return place;
}

function drawSamples(shapes) {
  const group = add(stage, "g", { class: "samples" });
  const r = Math.min(4.5, Math.max(2, 50 / Math.sqrt(shapes.length)));
  shapes.forEach((shape, n) => {
    const color = colorOf(run.classes[n]);
    if (run.kind === "curves") add(group, "path", { d: line(shape), stroke: color });
    else add(group, "circle", { cx: shape[0][0], cy: shape[0][1], r, fill: color });
  });
}

// Returns the function that moves the neurons to a frame.
function drawNeurons(frames) {
  const count = frames[0].length;
  const path = add(stage, "path", {
    class: run.kind === "curves" ? "curves" : run.edges ? "links" : "trails",
  });
  const neurons = frames[0].map((_, n) => {
    const neuron = add(stage, "g", { class: "neuron" });
    add(neuron, "circle", { r: count > MOST_NUMBERED ? 4 : 9.5 });
    if (count <= MOST_NUMBERED) add(neuron, "text", {}, n + 1);
    return neuron;
  });
  return (frame) => {
    const shapes = frames[frame];
    const recent = frames.slice(Math.max(0, frame - TRAIL), frame + 1);
    let lines = shapes;
    if (run.kind !== "curves") {
      lines =
        run.edges?.map((ends) => ends.map((n) => shapes[n][0])) ??
        shapes.map((_, n) => recent.map((at) => at[n][0]));
    }
    path.setAttribute("d", lines.map(line).join(""));
    neurons.forEach((neuron, n) => {
      const onCurve = Math.floor(((n + 0.5) / count) * shapes[n].length);
      neuron.setAttribute("transform", `translate(${shapes[n][onCurve]})`);
    });
  };
}

function drawLegend() {
  const keys = run.names.slice(0, MOST_KEYS).map((name, n) => [name, "dot", colorOf(n)]);
  if (run.names.length > MOST_KEYS) keys.push([`and ${run.names.length - MOST_KEYS} more`, ""]);
  if (run.classes.includes(-1)) keys.push([keys.length ? "no label" : "data", "dot", colorOf(-1)]);
  keys.push(["neurons", "disc", "var(--ink)"]);
  if (run.kind === "curves") keys.push(["their weights", "dash", "var(--ink)"]);
  else if (run.edges) keys.push(["links on the grid", "dash", "var(--ink)"]);
  else keys.push(["their latest moves", "dash", "var(--muted)"]);
  const items = keys.map(([textContent, className, color = ""]) => {
    const item = Object.assign(document.createElement("li"), { textContent, className });
    item.style.setProperty("--key", color);
    return item;
  });
  byId("legend").replaceChildren(...items);
}

// A small chart of the rate or the radius over the frames. Returns the function that moves its dot.
function drawSchedule(chart, values) {
  const { width, height } = chart.getBoundingClientRect();
  const top = Math.max(...values) || 1;
  const points = values.map((value, n) => [
    (n / (values.length - 1 || 1)) * width,
    (1 - value / top) * height,
  ]);
  chart.replaceChildren();
  chart.setAttribute("viewBox", `0 0 ${width} ${height}`);
  add(chart, "path", { class: "area", d: `${line(points)}V${height}H0Z` });
  add(chart, "path", { class: "line", d: line(points) });
  const dot = add(chart, "circle", { r: 4 });
  return (frame) => dot.setAttribute("transform", `translate(${points[frame]})`);
}

function draw() {
  const count = run.frames[0].length;
  // On a line, the samples are spread over a band under the neurons, so that their density shows.
  const samples = run.points.map((point, n) => shapeOf(point, 0.3 - ((n * 0.618) % 1) * (count / 6)));
  const frames = run.frames.map((frame) => frame.map((weights, n) => shapeOf(weights, n + 1)));
  stage.replaceChildren();
  const place = drawAxes([...samples.flat(), ...frames.flat(2)]);
  const onScreen = (shapes) => shapes.map((shape) => shape.map(place));
  drawSamples(onScreen(samples));
  const parts = [
    drawNeurons(frames.map(onScreen)),
    drawSchedule(byId("rates"), run.rates),
    drawSchedule(byId("radii"), run.radii),
  ];
  drawFrame = (frame) => parts.forEach((part) => part(frame));
  show(slider.valueAsNumber);
}

function show(frame) {
  slider.value = frame;
  slider.setAttribute("aria-valuetext", `${run.counting} ${run.steps[frame]}`);
  byId("step").value = run.steps[frame].toLocaleString("en");
  byId("rate").value = spelled(run.rates[frame], 3);
  byId("radius").value = spelled(run.radii[frame], 3);
  drawFrame(frame);
}

function stop() {
  cancelAnimationFrame(request);
  request = null;
  play.textContent = "Play";
}

function start() {
  const last = run.frames.length - 1;
  const first = slider.valueAsNumber < last ? slider.valueAsNumber : 0;
  const [began, perFrame] = [performance.now(), Math.min(300, (1000 * SECONDS) / last)];
  const advance = () => {
    const frame = Math.min(last, first + Math.floor((performance.now() - began) / perFrame));
    if (frame !== slider.valueAsNumber) show(frame);
    if (frame < last) request = requestAnimationFrame(advance);
    else stop();
  };
  play.textContent = "Pause";
  advance();
}

function choose(number) {
  stop();
  run = replays[number];
  buttons.forEach((button, n) => button.setAttribute("aria-pressed", n === number));
  byId("counting").textContent = run.counting[0].toUpperCase() + run.counting.slice(1);
  byId("last").textContent = `of ${run.steps.at(-1).toLocaleString("en")}`;
  slider.value = slider.max = run.frames.length - 1;
  drawLegend();
  draw();
}

buttons.forEach((button, n) => button.addEventListener("click", () => choose(n)));
play.addEventListener("click", () => (request === null ? start() : stop()));
slider.addEventListener("input", () => {
  stop();
  show(slider.valueAsNumber);
});
addEventListener("resize", draw);
choose(0);
