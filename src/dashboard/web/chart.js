// A stage's history, as charts that share a time axis and a cursor.

import { h } from "./dom.js";
import * as format from "./format.js";

/**
 * @typedef {{now: number, span: number, step: number, time: number[]}} Axis
 * @typedef {Axis & Record<string, (number | null)[]>} History
 * @typedef {{title: string, format: format.Format, lines: [string, string][], unit?: number}} Chart
 * `lines` has a field and a label for each. The top of the scale is a round number of `unit`.
 */

/** @type {Chart[]} */
const CHARTS = [
  {
    title: "Throughput",
    format: format.rate,
    lines: [
      ["rate_in", "in"],
      ["rate_out", "out"],
    ],
  },
  { title: "Lag", format: format.count, lines: [["lag", "records"]] },
  { title: "Behind", format: format.seconds, lines: [["lag_seconds", "oldest input"]] },
  {
    title: "Latency",
    format: format.millis,
    lines: [
      ["latency_p50_ms", "p50"],
      ["latency_p99_ms", "p99"],
    ],
  },
  {
    title: "Busy",
    format: format.percent,
    lines: [
      ["busy_module", "module"],
      ["busy_adapter", "adapter"],
    ],
    unit: 0.01,
  },
  { title: "Memory", format: format.bytes, lines: [["memory", "modules"]], unit: 2 ** 20 },
];

// The drawing is stretched to its box, so these are only proportions.
const SIZE = 1000;
const SHORTEST_AXIS_STEPS = 15;
// Reports come further apart when they are slow to make; that is no gap.
const LONGEST_SILENCE_MS = 20000;

/** The next round number whose half is round too. @param {number} value */
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 3, 4, 6, 8].find((step) => step * power >= value * 0.999) ?? 10);
}

/**
 * The runs of points that no gap parts.
 * @param {History} history
 * @param {(number | null)[]} values
 */
function runsOf({ time, step }, values) {
  /** @type {[number, number][][]} */
  const runs = [];
  values.forEach((value, i) => {
    if (value === null) return;
    const silence = time[i] - time[i - 1];
    if (values[i - 1] == null || silence > Math.max(2 * step, LONGEST_SILENCE_MS)) runs.push([]);
    runs[runs.length - 1].push([time[i], value]);
  });
  return runs;
}

/**
 * @param {Chart} chart
 * @param {History} history
 * @param {number | null} cursor
 * @param {(cursor: number | null) => void} onCursor
 */
function figure(chart, history, cursor, onCursor) {
  const { time } = history;
  const end = time.at(-1) ?? history.now;
  const start = Math.min(time[0] ?? end, end - SHORTEST_AXIS_STEPS * history.step);
  const unit = chart.unit ?? 1;
  const values = chart.lines.flatMap(([field]) => history[field].map((value) => value ?? 0));
  const top = unit * ceiling(Math.max(...values.map((value) => value / unit), 0) || 2);
  const x = (/** @type {number} */ t) => Math.round(((t - start) / (end - start)) * SIZE);
  const y = (/** @type {number} */ value) => Math.round(SIZE * (1 - value / top));
  const wanted = cursor === null ? end : start + cursor * (end - start);
  const at = Math.max(
    0,
    time.findIndex((t) => t + history.step / 2 >= wanted),
  );

  const lines = chart.lines.map(([field], series) => {
    const runs = runsOf(history, history[field]);
    const trace = runs.map((run) => `M${run.map(([t, v]) => `${x(t)} ${y(v)}`).join("L")}h0`);
    const area = trace.map((d, i) => `${d}V${SIZE}H${x(runs[i][0][0])}z`);
    return h(
      "g",
      { class: `series-${series}` },
      h("path", { class: "area", d: area.join("") }),
      h("path", { class: "line", d: trace.join("") }),
    );
  });
  const legend = chart.lines.map(([field, label], series) =>
    h(
      "span",
      { class: `series-${series}` },
      `${label} `,
      h("b", {}, chart.format(history[field][at])),
    ),
  );
  const plot = {
    viewBox: `0 0 ${SIZE} ${SIZE}`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": `${chart.title}, at most ${chart.format(Math.max(0, ...values))}`,
    onpointerleave: () => onCursor(null),
    onpointermove: (/** @type {PointerEvent} */ event) => {
      const box = /** @type {Element} */ (event.currentTarget).getBoundingClientRect();
      onCursor(Math.min(1, (event.clientX - box.left) / box.width));
    },
  };
  const hasCursor = cursor !== null && time.length > 0;
  return h(
    "figure",
    { key: chart.title, class: "chart" },
    h("figcaption", {}, h("h3", {}, chart.title), legend),
    h(
      "div",
      { class: "scale" },
      [top, top / 2, 0].map((v) => h("span", {}, v ? chart.format(v) : "0")),
    ),
    h(
      "svg",
      plot,
      h("path", { class: "grid", d: `M0 0H${SIZE}M0 ${SIZE / 2}H${SIZE}M0 ${SIZE}H${SIZE}` }),
      lines,
      hasCursor && h("path", { class: "cursor", d: `M${x(time[at])} 0V${SIZE}` }),
    ),
    h(
      "div",
      { class: "times" },
      h("span", {}, format.clock(start)),
      h("b", {}, hasCursor && format.clock(time[at])),
      h("span", {}, format.clock(end)),
    ),
  );
}

/**
 * Leaves out what a stage of this role does not have.
 * @param {History} history
 * @param {string} role
 * @param {number | null} cursor From 0 to 1, along the time axis.
 * @param {(cursor: number | null) => void} onCursor
 */
export function charts(history, role, cursor, onCursor) {
  const hasBeen = (/** @type {string} */ field) => history[field].some(Boolean);
  const isExpected = (/** @type {string} */ field) =>
    role === "source" ? field === "rate_out" : field !== "rate_out" && field !== "memory";
  return CHARTS.flatMap((chart) => {
    const lines = chart.lines.filter(([field]) => isExpected(field) || hasBeen(field));
    return lines.length ? [figure({ ...chart, lines }, history, cursor, onCursor)] : [];
  });
}
