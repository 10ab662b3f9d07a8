// The figures of one stage, as they are now.

import { h } from "./dom.js";
import * as format from "./format.js";

/** @param {import("./status.js").Percentiles} p */
const percentiles = (p) => (p ? [p.p50, p.p99].map(format.millis).join(" / ") : format.UNKNOWN);

/**
 * @param {import("./status.js").Stage} s
 * @param {string} now
 */
export function figures(s, now) {
  const reads = s.role !== "source";
  const oldest = s.oldest_in_flight_seconds;
  const hosts = Object.keys(s.hosts ?? {});
  const rows = [
    reads && ["Records in", format.exact(s.in)],
    s.role !== "sink" && ["Records out", format.exact(s.out)],
    reads && ["Dropped", format.exact(s.dropped)],
    ["Dead letters", format.exact(s.dead)],
    ["Restarts", format.exact(s.restarts)],
    reads && [
      "In flight",
      format.exact(s.in_flight) + (oldest == null ? "" : `, oldest ${format.seconds(oldest)}`),
    ],
    reads && ["Latency p50 / p99", percentiles(s.latency_ms), "From being stored in the input"],
    reads && ["Work p50 / p99", percentiles(s.work_ms), "From being handed to the module"],
    ["Committing", format.percent(s.busy?.commit), "Share of the time"],
    ["Modules' CPU", format.percent(s.cpu), "100% is one core"],
    ["Adapter's memory", format.bytes(s.adapter_memory)],
    ["Last success", format.relative(s.last_success, now), s.last_success],
    !reads && ["Next poll", format.relative(s.next_poll, now), s.next_poll],
    hosts.length > 0 && ["Hosts", hosts.join(", ")],
  ];
  return h(
    "dl",
    { class: "figures" },
    rows.map(
      (row) =>
        row && h("div", { key: row[0], title: row[2] }, h("dt", {}, row[0]), h("dd", {}, row[1])),
    ),
  );
}
