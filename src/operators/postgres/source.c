#include "operators/operator.h"

static const struct option options[] = {
    {"postgres", .parse = option_text},
    {0},
};

static void check(struct draft *d)
{
    draft_refuse(d, "postgres", "is not built yet");
}

const struct operator_kind postgres_source_kind = {
    .kind = {"postgres", ROLE_SOURCE, {options}, check},
    .needs = needs_single,
};
