/* GroupBy, over runs of consecutive rows, and MemoryGroupBy.
 *
 * Each aggregate comes down to a rule of the dictionary. Those that depend on the place of a row in
 * its group first get an argument in which a window has done that part of the work. */
#include "flow/kettle_in/steps.h"

struct grouping {
    struct ktr *r;
    struct ktr_rows *rows;
    struct ktr_groups groups;
    struct ktr_order within;
    struct expr *line; /* the number of each row in its group, if that is at hand */
    bool is_in_memory;
    bool keeps_rows; /* each row goes on, with the aggregates of its group */
};

/* One aggregate of the step. */
struct task {
    struct ktr_field field; /* its subject, and in the end its result */
    const char *rule;
    struct expr *args[2];
    size_t count;
    bool is_ordered, is_running;
    bool zero_is_null;
};

static struct ktr_key nulls_last(struct ktr *r, struct expr *x)
{
    struct ktr_field is_null =
        ktr_field_of("is_null", KTR_SQL(r, "CASE WHEN $1 IS NULL THEN 1 ELSE 0 END", x));
    is_null.never_null = true;
    return ktr_key_of(is_null, false);
}

/* Makes the argument null in all rows but the first, or the last, of each group. */
static void pick(struct grouping *g, struct task *t, bool is_last, bool skips_nulls)
{
    struct ktr *r = g->r;
    struct ktr_order order = {0}, within = is_last ? ktr_reversed(r, &g->within) : g->within;
    if (skips_nulls && !t->field.never_null)
        ktr_add_key(r, &order, nulls_last(r, t->args[0]));
    ktr_order_then(r, &order, &within);
    t->args[0] = KTR_SQL(r, "CASE WHEN $2 = 1 THEN $1 END", t->args[0],
                         ktr_rank(r, g->rows, &g->groups.keys, &order));
    t->rule = "MAX";
}

static void prepare_first_or_last(struct grouping *g, struct task *t, const struct xml *x)
{
    (void)x;
    ktr_rely_on_order(g->r, g->rows);
    pick(g, t, t->rule[0] == 'L', !strstr(t->rule, "INCL_NULL"));
}

static void prepare_extreme(struct grouping *g, struct task *t, const struct xml *x)
{
    (void)x;
    if (!t->field.ignores_case || t->args[0]->type != TYPE_TEXT)
        return;
    struct ktr_order order = {0};
    ktr_add_key(g->r, &order, (struct ktr_key){t->field, strcmp(t->rule, "MAX") == 0, false});
    ktr_order_then(g->r, &order, &g->within);
    t->args[0] = KTR_SQL(g->r, "CASE WHEN $2 = 1 THEN $1 END", t->args[0],
                         ktr_rank(g->r, g->rows, &g->groups.keys, &order));
}

static void prepare_sum(struct grouping *g, struct task *t, const struct xml *x)
{
    (void)x;
    t->is_running = strncmp(t->rule, "CUM_", strlen("CUM_")) == 0;
    if (t->is_running && !g->keeps_rows)
        ktr_box(g->r, "it has a cumulative aggregate and does not include all rows; include them");
    if (t->args[0]->type == TYPE_TEXT || t->args[0]->type == TYPE_BOOLEAN)
        t->args[0] = ktr_convert(g->r, &t->field, TYPE_FLOAT);
    /* The row of a group has the subject's length and precision, though not its mask. */
    const struct mask *own = &t->field.mask;
    if (!g->is_in_memory)
        t->field.mask = (struct mask){.length = g->keeps_rows ? -1 : own->length,
                                      .precision = g->keeps_rows ? -1 : own->precision};
}

static void prepare_count(struct grouping *g, struct task *t, const struct xml *x)
{
    (void)x;
    t->args[0] = ktr_filled(g->r, &t->field);
    t->field.mask = (struct mask){.length = -1, .precision = -1};
}

/* SQL has no DISTINCT over a window, so there only the first of each value is counted. */
static void prepare_distinct(struct grouping *g, struct task *t, const struct xml *x)
{
    prepare_count(g, t, x);
    t->zero_is_null = !g->is_in_memory;
    if (!g->keeps_rows)
        return;
    struct ktr_fields keys = ktr_copy_fields(g->r, &g->groups.keys);
    *APPEND(g->r->b, keys.list, keys.count) = ktr_field_of("value", t->args[0]);
    t->args[0] = KTR_SQL(g->r, "CASE WHEN $2 = 1 THEN $1 END", t->args[0],
                         ktr_rank(g->r, g->rows, &keys, NULL));
    t->rule = "COUNT_ALL";
}

static void prepare_concat(struct grouping *g, struct task *t, const struct xml *x)
{
    struct ktr *r = g->r;
    ktr_rely_on_order(r, g->rows);
    bool has_commas = strcmp(t->rule, "CONCAT_COMMA") == 0;
    t->args[0] = ktr_convert(r, &t->field, TYPE_TEXT);
    t->args[t->count++] =
        expr_text(r->b, has_commas ? ", " : ktr_expanded(r, x, "valuefield"), r->at);
    t->rule = "CONCAT_STRING";
    t->is_ordered = true;
    t->field.mask = (struct mask){.length = -1, .precision = -1};
}

/* Among n sorted values the percentile is at p * (n + 1), between the two values around that. */
static void prepare_percentile(struct grouping *g, struct task *t, const struct xml *x)
{
    struct ktr *r = g->r;
    const char *text = strcmp(t->rule, "MEDIAN") == 0 ? "50" : ktr_text(x, "valuefield");
    struct expr *percent = ktr_constant(r, text, &(struct ktr_format){.type = TYPE_FLOAT});
    if (!(percent->constant.real > 0 && percent->constant.real <= 100))
        ktr_refuse(r, "has the percentile '%s', which must be above 0 and at most 100", text);
    struct ktr_field number = ktr_field_of("value", ktr_convert(r, &t->field, TYPE_FLOAT));
    struct ktr_order order = {&(struct ktr_key){number, false, false}, .count = 1};
    struct expr *rank = ktr_rank(r, g->rows, &g->groups.keys, &order),
                *count = ktr_count_over(r, g->rows, &g->groups.keys, number.value);
    t->args[0] =
        KTR_SQL(r, "$1 * greatest(0, 1 - abs($2 - greatest(1, least($3, $4 * ($3 + 1) / 100))))",
                number.value, rank, count, percent);
    t->rule = "SUM";
    t->field.mask = (struct mask){.length = -1, .precision = -1};
}

static const struct {
    const char *names;
    void (*prepare)(struct grouping *g, struct task *t, const struct xml *x);
} preparations[] = {
    {"FIRST LAST FIRST_INCL_NULL LAST_INCL_NULL", prepare_first_or_last},
    {"MIN MAX", prepare_extreme},
    {"SUM AVERAGE CUM_SUM CUM_AVG STD_DEV STD_DEV_SAMPLE", prepare_sum},
    {"COUNT_ALL", prepare_count},
    {"COUNT_DISTINCT", prepare_distinct},
    {"CONCAT_COMMA CONCAT_STRING", prepare_concat},
    {"MEDIAN PERCENTILE", prepare_percentile},
};

static struct task prepare(struct grouping *g, const struct xml *x)
{
    struct ktr *r = g->r;
    ktr_ignore(x, "subject valuefield");
    struct task t = {.rule = ktr_text(x, "type")};
    if (strcmp(t.rule, "COUNT_ANY") == 0) {
        t.field = ktr_field_of("", ktr_number(r, 0));
    } else {
        t.field = *ktr_find(r, g->rows, ktr_text(x, "subject"));
        t.args[t.count++] = t.field.value;
    }
    t.field.name = ktr_text(x, "aggregate");
    for (size_t i = 0; i < COUNT_OF(preparations) && !ktr_stopped(r); i++) {
        if (ktr_is_among(t.rule, preparations[i].names)) {
            preparations[i].prepare(g, &t, x);
            break;
        }
    }
    return t;
}

/* Moves the calls that a rule has made into a window over the rows. */
static void spread(struct grouping *g, const struct task *t, const struct plan *calls)
{
    struct ktr *r = g->r;
    bool is_ordered = t->is_ordered || t->is_running;
    struct plan *over = ktr_window(r, g->rows, &g->groups.keys, is_ordered ? &g->within : NULL);
    for (size_t i = 0; i < calls->summary_count; i++) {
        struct summary *call = APPEND(r->b, over->summaries, over->summary_count);
        *call = calls->summaries[i];
        call->frame = is_ordered
                          ? (struct row_frame){FRAME_ROWS, INT64_MIN, t->is_running ? 0 : INT64_MAX}
                          : (struct row_frame){FRAME_PEERS, INT64_MIN, 0};
    }
    plan_list_columns(r->b, over);
    g->rows->plan = over;
}

/* `aggregate` is NULL if all rows go on. */
static struct ktr_field summarize(struct grouping *g, struct task *t, struct plan *aggregate)
{
    struct ktr *r = g->r;
    struct plan *calls = aggregate ? aggregate : plan_new(r->b, PLAN_AGGREGATE, NULL, r->at);
    size_t first = calls->summary_count;
    struct expr *result = ktr_apply_rule(r, t->rule, t->args, t->count, calls);
    if (!aggregate)
        spread(g, t, calls);
    for (size_t i = first; aggregate && t->is_ordered && i < calls->summary_count; i++) {
        calls->summaries[i].order = ktr_sort_keys(r, &g->within);
        calls->summaries[i].order_count = g->within.count;
    }
    ktr_assign(&t->field, t->zero_is_null ? KTR_SQL(r, "nullif($1, 0)", result) : result);
    t->field.never_null = !t->zero_is_null && strncmp(t->rule, "COUNT_", strlen("COUNT_")) == 0;
    return t->field;
}

/* What the step gives for no rows: none, or if it says so one, with nulls and counts of 0. */
static void mind_no_rows(struct ktr *r, struct ktr_rows *out, size_t key_count)
{
    bool gives_row = ktr_flag(r->xml, "give_back_row");
    if (key_count == 0 && !gives_row)
        ktr_filter(r, out, expr_template(r->b, "count(*) > 0", NULL, 0, out->plan, r->at));
    if (key_count == 0 || !gives_row)
        return;
    struct ktr_rows one = {.plan = plan_new(r->b, PLAN_ONE_ROW, NULL, r->at)};
    ktr_project(r, &one);
    ktr_project(r, out);
    out->plan = plan_join(r->b, JOIN_LEFT, one.plan, out->plan, NULL, r->at);
    for (size_t i = 0; i < out->fields.count; i++) {
        struct ktr_field *field = &out->fields.list[i];
        if (i < key_count)
            field->never_null = false;
        else if (field->never_null)
            field->value = KTR_SQL(r, "coalesce($1, 0)", field->value);
    }
}

struct tasks {
    struct task *list;
    size_t count;
};

static void aggregate(struct grouping *g, const struct ktr_fields *keys, struct tasks *tasks)
{
    struct ktr *r = g->r;
    /* Where case is ignored, a group is spelled as in its last row. */
    struct task *spellings = binder_new(r->b, keys->count, sizeof *spellings);
    for (size_t i = 0; i < keys->count; i++) {
        const struct ktr_field *key = &g->groups.keys.list[i];
        spellings[i] = (struct task){.field = *key, .args = {key->value}, .count = 1};
        if (key->ignores_case && key->value->type == TYPE_TEXT)
            pick(g, &spellings[i], true, false);
    }
    struct ktr_rows out = ktr_aggregate(r, g->rows, &g->groups);
    const struct ktr_field *grouped = out.fields.list;
    out.fields = (struct ktr_fields){0};
    for (size_t i = 0; i < keys->count; i++)
        ktr_add(r, &out.fields,
                spellings[i].rule ? summarize(g, &spellings[i], out.plan) : grouped[i]);
    for (size_t i = 0; i < tasks->count && !ktr_stopped(r); i++)
        ktr_add(r, &out.fields, summarize(g, &tasks->list[i], out.plan));
    if (!ktr_stopped(r))
        mind_no_rows(r, &out, keys->count);
    *g->rows = out;
}

static void annotate(struct grouping *g, struct tasks *tasks)
{
    struct ktr *r = g->r;
    for (size_t i = 0; i < tasks->count && !ktr_stopped(r); i++)
        ktr_add(r, &g->rows->fields, summarize(g, &tasks->list[i], NULL));
    const char *name = ktr_text(r->xml, "linenr_fieldname");
    if (ktr_flag(r->xml, "add_linenr") && *name)
        ktr_add_counter(r, g->rows, name,
                        g->line ? g->line : ktr_rank(r, g->rows, &g->groups.keys, &g->within));
}

/* Running sums and line numbers tell all rows apart, so ties are broken once for all of them. */
static void fix_order(struct grouping *g)
{
    bool is_running = g->keeps_rows && ktr_flag(g->r->xml, "add_linenr");
    XML_EACH(x, xml_child(g->r->xml, "fields"), "field")
        is_running |= ktr_is_among(ktr_text(x, "type"), "CUM_SUM CUM_AVG");
    struct ktr_order *order = &g->rows->order;
    if (!is_running || (order->is_total && !order->has_ties))
        return;
    if (g->groups.sorted == 0) {
        ktr_count_rows(g->r, g->rows);
        return;
    }
    struct ktr_order within = ktr_order_within(g->rows, &g->groups);
    g->line = ktr_rank(g->r, g->rows, &g->groups.keys, &within);
    *order = (struct ktr_order){order->keys, g->groups.sorted, .is_total = true};
    ktr_add_key(g->r, order, ktr_position_key(g->line));
}

static void read_groups(struct grouping *g)
{
    struct ktr *r = g->r;
    ktr_forbid(r, r->xml, "ignore_aggregate");
    ktr_ignore(r->xml, "directory prefix field_ignore add_linenr linenr_fieldname give_back_row");
    struct ktr_fields keys = ktr_find_all(r, g->rows, xml_child(r->xml, "group"));
    g->groups = g->is_in_memory ? ktr_hashed(r, keys) : ktr_runs(r, g->rows, keys);
    fix_order(g);
    g->within = ktr_order_within(g->rows, &g->groups);
    struct tasks tasks = {0};
    XML_EACH(x, xml_child(r->xml, "fields"), "field")
        if (!ktr_stopped(r))
            *APPEND(r->b, tasks.list, tasks.count) = prepare(g, x);
    if (ktr_stopped(r))
        return;
    if (g->keeps_rows)
        annotate(g, &tasks);
    else
        aggregate(g, &keys, &tasks);
}

static const struct ktr_outlet *read_group_by(struct ktr *r, struct ktr_rows *rows)
{
    read_groups(&(struct grouping){r, rows, .keeps_rows = ktr_flag(r->xml, "all_rows")});
    return NULL;
}

static const struct ktr_outlet *read_group_in_memory(struct ktr *r, struct ktr_rows *rows)
{
    read_groups(&(struct grouping){r, rows, .is_in_memory = true});
    return NULL;
}

const struct ktr_step ktr_group_steps[] = {
    {"GroupBy", read_group_by, 0},
    {"MemoryGroupBy", read_group_in_memory, 0},
    {0},
};
