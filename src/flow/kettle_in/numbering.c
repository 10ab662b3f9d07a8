/* Steps that number rows, or pick them by their numbers. */
#include "flow/kettle_in/steps.h"

#include <stdlib.h>

enum {
    DEFAULT_MAXIMUM = 999999999 /* Spoon's, which is taken for none */
};

/* `start` at the first position, and `step` more at each, anew after a period that is not 0. */
static struct expr *progression(struct ktr *r, struct expr *position, int64_t start, int64_t step,
                                int64_t period)
{
    if (start == 1 && step == 1 && period == 0)
        return position;
    struct expr *x =
        KTR_SQL(r, period > 0 ? "($1 - 1) % $2" : "$1 - 1", position, ktr_number(r, period));
    if (step != 1)
        x = KTR_SQL(r, "$1 * $2", x, ktr_number(r, step));
    return start == 0 ? x : KTR_SQL(r, "$1 + $2", x, ktr_number(r, start));
}

/* How many values there are before the counter starts again; 0 if it never does. */
static int64_t period_of(int64_t start, int64_t step, int64_t maximum)
{
    int64_t span = 0;
    if (maximum == DEFAULT_MAXIMUM || __builtin_sub_overflow(maximum, start, &span) ||
        span == INT64_MIN || span == INT64_MAX || span == -INT64_MAX)
        return 0;
    return (step > 0 && span > 0) || (step < 0 && span < 0) ? span / step + 1 : 0;
}

static const struct ktr_outlet *read_sequence(struct ktr *r, struct ktr_rows *rows)
{
    ktr_forbid(r, r->xml, "use_database");
    ktr_ignore(r->xml, "connection schema seqname use_counter");
    const char *name = ktr_text(r->xml, "valuename"),
               *counter = ktr_text_or(r->xml, "counter_name", name);
    bool *is_used = map_add(&r->counters, slice_of(binder_format(r->b, "=%s", counter)), 1);
    if (*is_used)
        ktr_remark(r, "shares the counter '%s' with another step, and counts alone here", counter);
    *is_used = true;

    int64_t start = ktr_integer(r, r->xml, "start_at", 1),
            step = ktr_integer(r, r->xml, "increment_by", 1),
            period = period_of(start, step, ktr_integer(r, r->xml, "max_value", DEFAULT_MAXIMUM));
    ktr_rely_on_order(r, rows);
    struct expr *position = ktr_count_rows(r, rows);
    ktr_add_counter(r, rows, name, progression(r, position, start, step, period));
    return NULL;
}

static const struct ktr_outlet *read_sequence_in_runs(struct ktr *r, struct ktr_rows *rows)
{
    ktr_break_ties(r, rows);
    struct ktr_fields keys = ktr_find_all(r, rows, xml_child(r->xml, "fields"));
    struct ktr_groups runs = ktr_runs(r, rows, keys.count > 0 ? keys : rows->fields);
    struct ktr_order within = ktr_order_within(rows, &runs);
    int64_t start = ktr_integer(r, r->xml, "start", 1),
            step = ktr_integer(r, r->xml, "increment", 1);
    ktr_add_counter(r, rows, ktr_text(r->xml, "resultfieldName"),
                    progression(r, ktr_rank(r, rows, &runs.keys, &within), start, step, 0));
    return NULL;
}

/* For one part of a list such as "1..10,15". NULL if Kettle skips it, as it does for a space. */
static struct expr *in_range(struct ktr *r, struct expr *position, const char *text, size_t size)
{
    static const char digits[] = "0123456789";
    const char *last = text + strspn(text, digits);
    last = last > text && strncmp(last, "..", 2) == 0 ? last + 2 : text;
    size_t length = strspn(last, digits);
    if (length == 0 || last + length != text + size)
        return NULL;
    return KTR_SQL(r, last == text ? "$1 = $2" : "$1 BETWEEN $2 AND $3", position,
                   ktr_number(r, strtoll(text, NULL, 10)), ktr_number(r, strtoll(last, NULL, 10)));
}

/* NULL if no part of the list is a range. */
static struct expr *in_ranges(struct ktr *r, struct expr *position, const char *text)
{
    struct expr *any = NULL;
    while (*text && !ktr_stopped(r)) {
        size_t size = strcspn(text, ",");
        struct expr *one = in_range(r, position, text, size);
        if (one)
            any = ktr_connect(r, EXPR_OR, any, one);
        else
            ktr_remark(r, "skips the range '%.*s', as Kettle does; write digits and .. alone",
                       (int)MIN(size, 40), text);
        text += size + (text[size] == ',');
    }
    return any;
}

static const struct ktr_outlet *read_sample(struct ktr *r, struct ktr_rows *rows)
{
    ktr_rely_on_order(r, rows);
    const char *ranges = ktr_expanded(r, r->xml, "linesrange"),
               *name = ktr_expanded(r, r->xml, "linenumfield");
    struct expr *position = ktr_count_rows(r, rows), *condition = in_ranges(r, position, ranges);
    if (!condition)
        ktr_refuse(r, "has the range '%s'; write one such as 1..10,15", ranges);
    ktr_filter(r, rows, condition);
    if (*name)
        ktr_add_counter(r, rows, name, position);
    return NULL;
}

/* It waits for all its rows, and passes on the last or all. */
static const struct ktr_outlet *read_blocking(struct ktr *r, struct ktr_rows *rows)
{
    ktr_ignore(r->xml, "directory prefix cache_size compress");
    if (ktr_flag(r->xml, "pass_all_rows"))
        return NULL;
    ktr_rely_on_order(r, rows);
    struct ktr_order backwards = ktr_reversed(r, &rows->order);
    if (backwards.count > 0)
        rows->plan =
            plan_sort(r->b, rows->plan, ktr_sort_keys(r, &backwards), backwards.count, r->at);
    rows->plan = plan_limit(r->b, rows->plan, 0, 1, r->at);
    rows->order = (struct ktr_order){.is_total = true};
    return NULL;
}

const struct ktr_step ktr_numbering_steps[] = {
    {"Sequence", read_sequence, 0},
    {"FieldsChangeSequence", read_sequence_in_runs, 0},
    {"SampleRows", read_sample, 0},
    {"BlockingStep", read_blocking, 0},
    {0},
};
