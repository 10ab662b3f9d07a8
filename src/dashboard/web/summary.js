// What is said of the topology as a whole: the masthead, the totals, the notices and the table.

import { byId, h, icon, render } from "./dom.js";
import * as format from "./format.js";
import { busyShare, conditionOf, kindOf, standsOut } from "./status.js";

/**
 * @typedef {import("./status.js").Status} Status
 * @typedef {import("./status.js").Stage} Stage
 * @typedef {import("./status.js").Figure} Figure
 */

const MOST_NOTICES = 4;

/** @type {(condition: string, text?: string) => import("./dom.js").Part} */
export const badge = (condition, text = format.capital(condition)) =>
  h("span", { class: `badge ${condition}` }, icon(condition), text);

/** @type {(status: Status, condition: string) => string[]} */
const stagesThatAre = (status, condition) =>
  Object.keys(status.stages).filter((name) => conditionOf(status, name) === condition);

/**
 * @param {Status} status
 * @param {boolean} isLive
 */
function masthead(status, isLive) {
  const troubles = ["failing", "stale", "paused"].flatMap((condition) => {
    const { length } = stagesThatAre(status, condition);
    return length ? [badge(condition, `${length} ${condition}`)] : [];
  });
  const age = status.started && (Date.parse(status.time) - Date.parse(status.started)) / 1000;
  const facts = [
    format.plural(Object.keys(status.stages).length, "stage"),
    status.engine === "kafka" ? "on Kafka" : "embedded engine",
    status.host,
    age && `up ${format.seconds(age)}`,
  ];
  return [
    h("img", { src: "icon.svg", alt: "etlctl", width: 28, height: 28 }),
    h("h1", {}, status.name),
    h("span", { id: "health" }, isLive && status.healthy && badge("healthy"), isLive && troubles),
    h("span", { class: "facts" }, facts.filter(Boolean).join(" · ")),
    h(
      "nav",
      { "aria-label": "For programs" },
      ["api/status", "metrics", "healthz"].map((path) => h("a", { href: path }, `/${path}`)),
    ),
  ];
}

/** @param {Status} status */
function totals(status) {
  const stages = Object.values(status.stages);
  /** @type {(figure: (stage: Stage) => Figure, role?: string) => Figure} */
  const sum = (figure, role) => {
    const all = stages.filter((s) => !role || s.role === role).flatMap((s) => figure(s) ?? []);
    return all.length ? all.reduce((a, b) => a + b) : null;
  };
  const oldest = Math.max(0, ...stages.map((s) => s.lag_seconds ?? 0));
  const lag = sum((s) => s.lag);
  const withLetters = stages.filter((s) => s.dead).length;
  const tiles = [
    [
      "From sources",
      format.rate(sum((s) => s.rate_out, "source")),
      `${format.count(sum((s) => s.out, "source"))} in all`,
    ],
    [
      "Into sinks",
      format.rate(sum((s) => s.rate_in, "sink")),
      `${format.count(sum((s) => s.in, "sink"))} in all`,
    ],
    ["Lag", format.count(lag), lag ? `oldest ${format.seconds(oldest)}` : lag === 0 && "caught up"],
    [
      "Dead letters",
      format.count(sum((s) => s.dead)),
      withLetters > 0 && `from ${format.plural(withLetters, "stage")}`,
    ],
    [
      "Modules' CPU",
      format.percent(sum((s) => s.cpu)),
      `${format.bytes(sum((s) => s.memory))} of memory`,
    ],
  ];
  return tiles.map(([label, value, note]) =>
    h("div", {}, h("dt", {}, label), h("dd", {}, h("b", {}, value), h("small", {}, note))),
  );
}

/** @param {Status} status */
function notices(status) {
  /** @type {(kind: string, name: string, is: string, ...rest: import("./dom.js").Child[]) => any} */
  const notice = (kind, name, is, ...rest) =>
    h(
      "li",
      { key: `${kind} ${name}`, class: kind },
      icon(kind),
      h("p", {}, name && h("b", {}, h("a", { href: `#${name}` }, name), ` ${is}. `), ...rest),
    );
  const troubles = [
    ...stagesThatAre(status, "failing").map((name) =>
      notice("failing", name, "is failing", h("code", {}, status.stages[name].last_error)),
    ),
    ...stagesThatAre(status, "stale").map((name) => {
      const time = status.stages[name].last_success;
      const when = time
        ? `last succeeded ${format.relative(time, status.time)}`
        : "has yet to succeed";
      return notice("stale", name, "is stale", `It ${when}.`);
    }),
  ];
  const slow = status.bottleneck;
  const more = troubles.length - MOST_NOTICES;
  return [
    ...troubles.slice(0, MOST_NOTICES),
    more > 0 && notice("note", "", "", `The table has ${more} more, failing or stale.`),
    slow &&
      notice(
        "bottleneck",
        slow.stage,
        "is the bottleneck",
        `${format.capital(slow.reason)} `,
        h("em", {}, format.capital(slow.advice)),
      ),
    ...status.warnings.map((text) => notice("note", "", "", format.capital(text))),
  ];
}

/** @type {[string, (stage: Stage) => string][]} */
const COLUMNS = [
  ["In", (s) => (s.role === "source" ? "" : format.rate(s.rate_in))],
  ["Out", (s) => (s.role === "sink" ? "" : format.rate(s.rate_out))],
  ["Lag", (s) => format.exact(s.lag)],
  ["Behind", (s) => format.seconds(s.lag_seconds)],
  ["Latency p99", (s) => format.millis(s.latency_ms?.p99)],
  ["Busy", (s) => format.percent(busyShare(s))],
  ["CPU", (s) => format.percent(s.cpu)],
  ["Memory", (s) => format.bytes(s.memory || null)],
  ["Dead", (s) => format.exact(s.dead)],
  ["Restarts", (s) => format.exact(s.restarts)],
];

/**
 * @param {Status} status
 * @param {string | null} selected
 */
function table(status, selected) {
  const heads = ["Stage", "State", "Kind", ...COLUMNS.map(([head]) => head)];
  const rows = Object.entries(status.stages).map(([name, stage]) => {
    const condition = conditionOf(status, name);
    return h(
      "tr",
      { key: name, "aria-current": name === selected },
      h("th", { scope: "row" }, h("a", { href: `#${name}` }, icon(stage.role), name)),
      h(
        "td",
        {},
        standsOut(condition)
          ? badge(condition)
          : h("span", { class: `state ${condition}` }, icon(condition), condition),
      ),
      h("td", {}, kindOf(stage)),
      COLUMNS.map(([, cell]) => h("td", {}, cell(stage))),
    );
  });
  const headings = heads.map((head) => h("th", { scope: "col" }, head));
  return h("table", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, rows));
}

/**
 * @param {Status} status
 * @param {string | null} selected
 * @param {boolean} isLive
 */
export function drawSummary(status, selected, isLive) {
  const mark = !isLive ? "Offline · " : status.healthy ? "" : "Unhealthy · ";
  document.title = `${mark}${status.name} · etlctl`;
  render(byId("masthead"), masthead(status, isLive));
  render(byId("totals"), totals(status));
  render(byId("notices"), notices(status));
  render(byId("table"), [table(status, selected)]);
}
