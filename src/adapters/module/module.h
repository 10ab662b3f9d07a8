/* The kinds of stage that run a user's program. */
#ifndef ETL_ADAPTERS_MODULE_H
#define ETL_ADAPTERS_MODULE_H

#include "operators/operator.h"

extern const struct operator_kind run_source_kind;
extern const struct operator_kind run_processor_kind, pipe_processor_kind;
extern const struct operator_kind run_sink_kind, pipe_sink_kind;

#endif
