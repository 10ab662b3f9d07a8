// Figures, rounded for people to read. One that is not known is a dash.

/** @typedef {(value: import("./status.js").Figure) => string} Format */

export const UNKNOWN = "–";

/** @type {(format: (value: number) => string) => Format} */
const known = (format) => (value) => (value == null ? UNKNOWN : format(value));

/** @param {number} value */
const short = (value) => String(Number(value.toPrecision(value < 10 ? 2 : 3)));

/**
 * @param {number} value
 * @param {number} base
 * @param {string[]} units
 */
function scaled(value, base, units) {
  let unit = 0;
  for (; value >= 999.5 && unit < units.length - 1; unit++) value /= base;
  return short(value) + units[unit];
}

export const exact = known((n) => n.toLocaleString("en"));
export const count = known((n) => scaled(n < 0.005 ? 0 : n, 1000, ["", "k", "M", "G", "T"]));
export const rate = known((n) => `${count(n)}/s`);
export const bytes = known((n) => scaled(n, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]));
export const percent = known((share) => `${Math.round(share * 100)}%`);

export const seconds = known((s) => {
  if (s === 0) return "0 s";
  if (s < 0.0009995) return `${short(s * 1e6)} µs`;
  if (s < 0.9995) return `${short(s * 1000)} ms`;
  const [size, unit] =
    s < 100 ? [1, "s"] : s < 6000 ? [60, "min"] : s < 172800 ? [3600, "h"] : [86400, "d"];
  return `${Number((s / size).toPrecision(2))} ${unit}`;
});
export const millis = known((ms) => seconds(ms / 1000));

/** Both are the server's times, so the browser's clock has no part. */
export function relative(/** @type {string | null} */ time, /** @type {string} */ now) {
  if (!time) return UNKNOWN;
  const ahead = (Date.parse(time) - Date.parse(now)) / 1000;
  if (Math.abs(ahead) < 2) return "now";
  return ahead > 0 ? `in ${seconds(ahead)}` : `${seconds(-ahead)} ago`;
}

/** In the reader's time zone, with the date unless that is today. @param {string | number} time */
export function clock(time) {
  const date = new Date(time);
  const day = date.toLocaleDateString("en", { month: "short", day: "numeric" });
  const isToday = date.toDateString() === new Date().toDateString();
  return `${isToday ? "" : `${day} `}${date.toLocaleTimeString("en-GB")}`;
}

/** @type {(number: number, noun: string) => string} */
export const plural = (number, noun) => `${exact(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
