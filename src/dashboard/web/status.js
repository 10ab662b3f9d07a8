// The status document, as supervisor/report.h describes it, and how to ask the server.

/**
 * @typedef {number | null | undefined} Figure
 * @typedef {{p50: number, p95: number, p99: number} | null} Percentiles
 * @typedef {{stage: string, output: string | null}} Output
 *
 * @typedef {{
 *   role: string, kind: string, workers: Figure, from: Output[], state: string, stale: boolean,
 *   in: number, out: number, dropped: number, dead: number, restarts: number,
 *   lag: Figure, lag_seconds: Figure, rate_in: Figure, rate_out: Figure,
 *   latency_ms: Percentiles, work_ms: Percentiles,
 *   busy: {module: number, adapter: number, commit: number} | null,
 *   cpu: Figure, memory: Figure, adapter_memory: Figure,
 *   in_flight: Figure, oldest_in_flight_seconds: Figure,
 *   last_success: string | null, last_error: string | null, next_poll: string | null,
 *   hosts?: Record<string, number | null>,
 * }} Stage
 *
 * @typedef {{
 *   name: string, engine: string, host?: string, time: string, started: string | null,
 *   healthy: boolean, warnings: string[], stages: Record<string, Stage>,
 *   bottleneck: {stage: string, reason: string, advice: string} | null,
 * }} Status
 */

const PATIENCE_MS = 10000;

/**
 * What most needs saying of a stage: its state, unless it is stale or the bottleneck.
 * @param {Status} status
 * @param {string} name
 */
export function conditionOf(status, name) {
  const { state, stale } = status.stages[name];
  if (state === "failing" || state === "paused") return state;
  if (stale) return "stale";
  return status.bottleneck?.stage === name ? "bottleneck" : state;
}

/** @type {(condition: string) => boolean} */
export const standsOut = (condition) =>
  ["failing", "stale", "paused", "bottleneck"].includes(condition);

/** Records a second: those that a source makes, or that another stage takes. @param {Stage} s */
export const rateOf = (s) => (s.role === "source" ? s.rate_out : s.rate_in);

/** @param {Stage} s */
export const busyShare = (s) => s.busy && Math.max(s.busy.module, s.busy.adapter);

/** @param {Stage} s */
export const kindOf = (s) => (s.workers && s.workers > 1 ? `${s.kind} ×${s.workers}` : s.kind);

/** As `from` and `tail` have it. @param {Output} o */
export const outputName = (o) => (o.output ? `${o.stage}.${o.output}` : o.stage);

/**
 * Fails with a message that is fit to show.
 * @param {string} path Relative to the page, which a proxy may have put under a prefix.
 * @returns {Promise<any>}
 */
export async function ask(path) {
  // The page's own address may hold a password, which fetch() refuses.
  const url = new URL(path, location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => {
    throw new Error("the server does not answer");
  });
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  throw new Error(body?.error ?? `the answer has the status ${response.status}`);
}
