/* The status document: all that is known of a topology at one moment, as `status --json` prints it.
 *
 *   name, engine, running, pid, host, hosts   as in etlctl-watch(1)
 *   time, started   of the report, and of the supervisor's start (or null), in RFC 3339
 *   healthy         no stage is failing or stale
 *   bottleneck      null, or {stage, reason, advice}; the last two are sentences
 *   warnings        texts, such as that the brokers could not be asked
 *   stages          by name, in the order of the file:
 *
 *     role, kind, workers (null unless it takes the option), from: [{stage, output}]
 *                   `output` is null for the main one; a foreign topic is not listed
 *     state, pid, module_pids, in, out, dropped, dead, lag, restarts, last_success, last_error,
 *     hosts         as in etlctl-watch(1)
 *     hits, misses, hit_rate   only of a lookup; the last is from 0 to 1, or null before the first
 *     after, waits_for   only of a source with `after`, as in etlctl-watch(1)
 *     stale         it is past its `stale_after`
 *     lag_seconds   the age of the oldest input that it has yet to commit; 0 with no lag
 *
 * and, as measured on this host, each null while the stage does not run here. Rates and shares
 * are of the last ten seconds, percentiles of about the last ten that had records, and totals are
 * since the supervisor started it:
 *
 *     rate_in, rate_out          records a second
 *     latency_ms                 {p50, p95, p99} from a record's being stored in the input until
 *                                the stage has finished it; null before the first
 *     work_ms                    the same, from its being handed to the module or operator
 *     busy                       {module, adapter, commit}: shares of the time, from 0 to 1, for
 *                                which its workers had records (or a source's module ran), the
 *                                adapter was at work, and a commit was under way. They overlap
 *     module_seconds, adapter_seconds, commit_seconds   totals of those; workers add up
 *     cpu, cpu_seconds           of its modules and their children: cores in use, and the total
 *     memory, adapter_memory     resident bytes of those, and of the adapter
 *     in_flight                  records that the module or operator has now
 *     oldest_in_flight_seconds   how long it has had the oldest; null with none
 *     next_poll                  of a source, in RFC 3339; null if none is due */
#ifndef ETL_SUPERVISOR_REPORT_H
#define ETL_SUPERVISOR_REPORT_H

#include "topics/inspect.h"

/* Sends {op} to the topology's supervisor. `*answer` is left NULL if it is not running. */
MUST_CHECK bool report_ask(const json_t *storage, const char *op, json_t **answer,
                           struct error *err);

/* `stages` are specs, `storage` is the spec that the inspector is for, and `live` is
 * supervisor_status(), or NULL. It reads the storage, so on Kafka it can block for many seconds. */
json_t *report_make(const json_t *stages, const json_t *storage, struct inspector *in,
                    const json_t *live, struct error *err);

/* {role, kind, workers, from} of a stage, and any `after`. */
json_t *report_place(const json_t *spec);

/* When a stage becomes stale unless it succeeds first; or CLOCK_NEVER. `began` is when it was first
 * started here, or 0, and `last_success` may be 0 too. */
int64_t report_stale_at(const json_t *spec, const char *state, int64_t began, int64_t last_success);

#endif
