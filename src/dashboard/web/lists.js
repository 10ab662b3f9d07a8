// A stage's recent records, log and dead letters, as dashboard/recent.h describes them.

import { h } from "./dom.js";
import * as format from "./format.js";

/** @typedef {Record<string, any>} Item */

/** @type {(item: Item, field: string) => import("./dom.js").Child[]} */
const text = (item, field) => [
  h("span", { class: "text" }, item[field]),
  item[`${field}_size`] && h("small", {}, `… of ${format.bytes(item[`${field}_size`])}`),
];

/** @param {Item} item */
const time = (item) =>
  h("time", { datetime: item.time, title: item.time }, format.clock(item.time));

/** @param {string} words */
export const nothing = (words) => h("p", { class: "nothing" }, words);

/**
 * @param {string} kind
 * @param {string[]} heads
 * @param {import("./dom.js").Part[]} rows
 */
function table(kind, heads, rows) {
  const headings = heads.map((head) => h("th", { scope: "col" }, head));
  return h("table", { class: kind }, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, rows));
}

/** @param {{records: Item[]}} answer */
export function records({ records }) {
  if (!records.length) return nothing("There are no records here.");
  const hasKeys = records.some((item) => item.key !== null);
  const isPartitioned = records.some((item) => item.partition > 0);
  const rows = records.map((item) =>
    h(
      "tr",
      { key: `${item.partition} ${item.offset}` },
      h("td", {}, time(item)),
      h("td", {}, `${isPartitioned ? `${item.partition}:` : ""}${item.offset}`),
      hasKeys && h("td", { class: "key" }, text(item, "key")),
      h("td", {}, text(item, "record")),
    ),
  );
  return table("records", ["Stored", "Offset", ...(hasKeys ? ["Key"] : []), "Record"], rows);
}

/** @param {{entries: Item[]}} answer */
export function logs({ entries }) {
  if (!entries.length) return nothing("This stage has logged nothing.");
  const rows = entries.map((item) =>
    h(
      "tr",
      { key: item.serial, class: item.level },
      h("td", {}, time(item)),
      h("td", { class: "level" }, item.level),
      h("td", {}, text(item, "text")),
    ),
  );
  return table("logs", ["Time", "Level", "Message"], rows);
}

/** The module's last line, which unfolds to all that a letter has. @param {Item} letter */
function folded(letter) {
  const lines = letter.stderr.trimEnd().split("\n");
  if (lines.length === 1) return text(letter, "stderr");
  const summary = h(
    "summary",
    {},
    h("span", { class: "text" }, lines.at(-1)),
    h("small", {}, ` · ${lines.length} lines`),
  );
  return h("details", {}, summary, text(letter, "stderr"));
}

/**
 * @param {{letters: Item[], more: boolean}} answer
 * @param {string} stage
 */
export function dead({ letters, more }, stage) {
  const older = more && nothing(`For older ones, run: etlctl dlq list ${stage}`);
  if (!letters.length) return older || nothing("There are no open dead letters.");
  const items = letters.map((item) =>
    h(
      "article",
      { key: item.number, class: "letter" },
      h("h3", {}, text(item, "reason")),
      h("small", {}, time(item), ` · ${format.plural(item.attempts, "attempt")}`),
      h(
        "dl",
        {},
        ["key", "input", "record"]
          .filter((field) => item[field])
          .flatMap((field) => [h("dt", {}, field), h("dd", {}, text(item, field))]),
        item.stderr ? [h("dt", {}, "stderr"), h("dd", {}, folded(item))] : [],
      ),
    ),
  );
  return h("div", {}, items, older);
}
