// The parts of a chart over time. Each is drawn in a fixed box and stretched, so none needs redrawing.
"use strict";

const { series } = data;
const [CHART_WIDTH, CHART_HEIGHT] = series.size;

function svgElement(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const shape = (kind, d = "") => svgElement("path", { class: kind, d });
const box = (left, right, bottom = 0, top = CHART_HEIGHT) => `M${left},${bottom}H${right}V${top}H${left}Z`;
const limitLine = () => shape("limit", `M0,${series.limit}H${CHART_WIDTH}`);

/** A line through points, which breaks where a height is missing and at each pause that is cut out. */
function polyline(xs, heights, { breaks }) {
  const joined = (n) => heights[n - 1] >= 0 && !breaks.some(([, end]) => xs[n - 1] < end && end <= xs[n]);
  return heights.map((y, n) => (y < 0 ? "" : joined(n) ? `L${xs[n]},${y}` : `M${xs[n]},${y}h0`)).join("");
}

function tickLabels(className, ticks) {
  const labels = ticks.map(([at, text]) => {
    const label = element("span", {}, text);
    label.style.setProperty("--at", `${100 * at}%`);
    return label;
  });
  return element("div", { className }, ...labels);
}

/** Shapes whose heights run upward, beside the labels of those heights. */
function panel(className, ticks, { breaks }, ...shapes) {
  const pauses = shape("pause", breaks.flatMap((ends) => ends.map((x) => `M${x},0V${CHART_HEIGHT}`)).join(""));
  const rules = shape("rule", ticks.map(([at]) => `M0,${at * CHART_HEIGHT}H${CHART_WIDTH}`).join(""));
  const attributes = { viewBox: `0 0 ${CHART_WIDTH} ${CHART_HEIGHT}`, preserveAspectRatio: "none" };
  const picture = svgElement("svg", attributes, rules, ...shapes, pauses);
  return element("div", { className: `strip ${className}` }, tickLabels("heights", ticks), picture);
}

const timeLabels = (axis) => ["wide", "narrow"].map((room) => tickLabels(`moments ${room}`, axis[room]));
