/* Stands in for src/adapters/meter.c, to make an adapter that measures nothing. */
#include "adapters/meter.h"

#include <stddef.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* clang-format off */
/* NOLINTBEGIN(misc-unused-parameters) */
struct meter *meter_start(struct host *h) { return NULL; }
void meter_stop(struct meter *m) {}
void meter_turn(struct meter *m) {}
void meter_busy(struct meter *m, int change) {}
void meter_record(struct meter *m, const struct slot *s) {}
void meter_letter(struct meter *m, const char *reason) {}
void meter_count(struct meter *m, const struct shard *shard) {}
void meter_commit_begun(struct meter *m) {}
void meter_commit_ended(struct meter *m) {}
void meter_new_tenure(struct meter *m) {}
/* NOLINTEND(misc-unused-parameters) */
