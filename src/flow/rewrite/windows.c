/* Calls with OVER in terms of groups, joins and one numbering of all rows.
 *
 * The rows are numbered in the order of their partitions and keys. A partition, a run of peers and
 * a frame are then each a range of numbers. */
#include "flow/rewrite/passes.h"

/* What each row may be told, as $1 to $7 in the formulas. $8 is a call's own argument. */
enum mark {
    MARK_NUMBER,
    MARK_FIRST, /* of its partition */
    MARK_LAST,
    MARK_FIRST_PEER,
    MARK_LAST_PEER,
    MARK_RUN, /* the number of its run of peers, among those of all partitions */
    MARK_FIRST_RUN,
    MARKS,
};

struct window {
    struct rewriter *rewriter;
    struct binder *binder;
    const struct plan *over;
    size_t at;
    struct column_list partition, keys; /* the latter with those of the order */
    struct plan *input;                 /* a scan, with the numbers if any call needs them */
    struct plan *rows;                  /* the input, with all that has been joined to it */
    struct column *marks[MARKS];
};

static struct expr *value_in(struct window *w, const struct column *c)
{
    return expr_column(w->binder, c, w->at);
}

static struct plan *group_by(struct window *w, const struct plan *scan, struct column_list keys)
{
    return reshape_over(w->binder, PLAN_AGGREGATE, reshape_rescan(w->binder, scan), keys);
}

static void join_groups(struct window *w, struct plan *groups)
{
    struct expr *same = reshape_rename(w->binder, groups);
    w->rows = plan_join(w->binder, JOIN_INNER, w->rows, groups, same, w->at);
}

static struct column *named(struct column *c, const char *name)
{
    c->name = name;
    return c;
}

static struct column *extreme(struct window *w, struct plan *groups, const char *which,
                              enum mark of, const char *name)
{
    return named(reshape_summarize(w->binder, groups, which, value_in(w, w->marks[of])), name);
}

static void mark_runs(struct window *w)
{
    struct binder *b = w->binder;
    struct plan *runs = group_by(w, w->input, w->keys);
    struct sort_key first = {.expr =
                                 value_in(w, extreme(w, runs, "min", MARK_NUMBER, "first_peer"))};
    struct column *run =
        reshape_number(b, &runs, (struct column_list){0}, (struct row_order){&first, 1});
    w->marks[MARK_RUN] = named(run, "run");
    runs = reshape_share(w->rewriter, runs, "peers");

    struct plan *own = reshape_over(b, PLAN_PROJECT, runs, w->keys);
    struct expr *same = reshape_rename(b, own);
    reshape_hand_on(b, own, run);
    w->rows = plan_join(b, JOIN_INNER, w->rows, own, same, w->at);
    struct plan *partitions = group_by(w, runs, w->partition);
    w->marks[MARK_FIRST_RUN] = extreme(w, partitions, "min", MARK_RUN, "first_run");
    join_groups(w, partitions);
}

static void need_mark(struct window *w, enum mark m)
{
    if (w->marks[m])
        return;
    if (m >= MARK_RUN) {
        mark_runs(w);
        return;
    }
    bool of_peers = m >= MARK_FIRST_PEER;
    struct plan *groups = group_by(w, w->input, of_peers ? w->keys : w->partition);
    struct column **range = &w->marks[of_peers ? MARK_FIRST_PEER : MARK_FIRST];
    range[0] = extreme(w, groups, "min", MARK_NUMBER, of_peers ? "first_peer" : "first_row");
    range[1] = extreme(w, groups, "max", MARK_NUMBER, of_peers ? "last_peer" : "last_row");
    join_groups(w, groups);
}

static struct expr *formula(struct window *w, const char *sql, struct expr *argument)
{
    struct expr *args[MARKS + 1];
    for (enum mark m = 0; m < MARKS; m++) {
        if (strstr(sql, (char[]){'$', (char)('1' + m), '\0'}))
            need_mark(w, m);
        args[m] = value_in(w, w->marks[w->marks[m] ? m : MARK_NUMBER]);
    }
    args[MARKS] = argument;
    return expr_template(w->binder, sql, args, MARKS + (argument != NULL), NULL, w->at);
}

/* The number of the first or the last row of a frame. */
static const char *edge(struct window *w, struct row_frame frame, bool is_last)
{
    int64_t offset = is_last ? frame.last : frame.first;
    if (offset == INT64_MIN || offset == INT64_MAX)
        return offset == INT64_MIN ? "$2" : "$3";
    if (frame.unit == FRAME_PEERS)
        return is_last ? "$5" : "$4";
    if (offset == 0)
        return "$1";
    return binder_format(w->binder, is_last ? "least($1 + %lld, $3)" : "greatest($1 + %lld, $2)",
                         (long long)offset);
}

/* The argument in the row of that number, which may be NULL; and whether there is such a row. */
static struct expr *fetch(struct window *w, const struct summary *s, struct expr *number,
                          struct expr **is_found)
{
    struct binder *b = w->binder;
    struct plan *others = plan_new(b, PLAN_PROJECT, reshape_rescan(b, w->input), w->at);
    struct column *key = plan_bind(b, others, "other_row", value_in(w, w->marks[MARK_NUMBER]));
    struct column *value = plan_bind(b, others, s->name, s->args[0]);
    w->rows = plan_join(b, JOIN_LEFT, w->rows, others,
                        terms_equal(b, number, value_in(w, key), false), w->at);
    if (is_found)
        *is_found = terms_call(b, "is not null", value_in(w, key));
    return value_in(w, value);
}

static struct expr *neighbour(struct window *w, const struct summary *s)
{
    struct binder *b = w->binder;
    struct expr *offset = s->count > 1 ? s->args[1] : expr_integer(b, 1, w->at), *is_found = NULL;
    struct expr *number = formula(w,
                                  strcmp(s->name, "lag") == 0
                                      ? "CASE WHEN $1 - $8 BETWEEN $2 AND $3 THEN $1 - $8 END"
                                      : "CASE WHEN $1 + $8 BETWEEN $2 AND $3 THEN $1 + $8 END",
                                  offset);
    struct expr *value = fetch(w, s, number, &is_found);
    if (s->count < 3)
        return value;
    return expr_template(b, "CASE WHEN $1 OR $2 IS NULL THEN $3 ELSE $4 END",
                         EXPRS(is_found, offset, value, s->args[2]), NULL, w->at);
}

static struct expr *frame_member(struct window *w, const struct summary *s)
{
    const char *first = edge(w, s->frame, false), *last = edge(w, s->frame, true);
    const char *number = s->count > 1 ? binder_format(w->binder, "%s + $8 - 1", first)
                         : strcmp(s->name, "first_value") == 0 ? first
                                                               : last;
    const char *sql = binder_format(w->binder, "CASE WHEN %s BETWEEN %s AND %s THEN %s END", number,
                                    first, last, number);
    return fetch(w, s, formula(w, sql, s->count > 1 ? s->args[1] : NULL), NULL);
}

static bool covers_partition(const struct plan *over, const struct summary *s)
{
    return s->aggregate && ((s->frame.first == INT64_MIN && s->frame.last == INT64_MAX) ||
                            (s->frame.unit == FRAME_PEERS && over->order_count == 0));
}

/* Those that list their values, and so show their order. */
static bool is_listing(const struct summary *s)
{
    return strstr(s->name, "_agg") != NULL;
}

static struct summary *add_summary_to(struct binder *b, struct plan *groups,
                                      const struct summary *s)
{
    struct summary *own = APPEND(b, groups->summaries, groups->summary_count);
    *own = *s;
    own->frame = (struct row_frame){0};
    plan_list_columns(b, groups);
    return own;
}

static void summarize_partitions(struct window *w)
{
    struct binder *b = w->binder;
    struct plan *groups = group_by(w, w->input, w->partition);
    for (size_t i = 0; i < w->over->summary_count; i++) {
        if (!covers_partition(w->over, &w->over->summaries[i]))
            continue;
        struct summary *s = add_summary_to(b, groups, &w->over->summaries[i]);
        for (size_t k = 0; is_listing(s) && k < w->over->order_count; k++) {
            struct sort_key key = w->over->order[k];
            key.expr = expr_copy(b, key.expr, w->at);
            *APPEND(b, s->order, s->order_count) = key;
        }
    }
    if (groups->summary_count > 0)
        join_groups(w, groups);
}

/* Pairs each row with those of its frame, and groups the pairs. */
static struct expr *summarize_frames(struct window *w, const struct summary *s)
{
    struct binder *b = w->binder;
    flow_remark(w->rewriter->flow, s->at,
                "an aggregate over a running or moving frame becomes a join of each partition with "
                "itself, which is slow for partitions of many thousand rows");
    need_mark(w, MARK_FIRST);
    struct expr *first = formula(w, edge(w, s->frame, false), NULL);
    struct expr *last = formula(w, edge(w, s->frame, true), NULL);
    w->rows = reshape_share(w->rewriter, w->rows, "framed");

    struct plan *frames = plan_new(b, PLAN_PROJECT, reshape_rescan(b, w->rows), w->at);
    struct column *owner = plan_bind(b, frames, "frame", value_in(w, w->marks[MARK_NUMBER]));
    struct expr *within =
        expr_template(b, "$1 = $2 AND $3 BETWEEN $4 AND $5",
                      EXPRS(value_in(w, plan_bind(b, frames, "frame_partition",
                                                  value_in(w, w->marks[MARK_FIRST]))),
                            value_in(w, w->marks[MARK_FIRST]), value_in(w, w->marks[MARK_NUMBER]),
                            value_in(w, plan_bind(b, frames, "frame_start", first)),
                            value_in(w, plan_bind(b, frames, "frame_end", last))),
                      NULL, w->at);
    struct plan *pairs =
        plan_join(b, JOIN_INNER, frames, reshape_rescan(b, w->rows), within, w->at);
    struct plan *groups = reshape_over(b, PLAN_AGGREGATE, pairs, (struct column_list){&owner, 1});
    struct summary *own = add_summary_to(b, groups, s);
    if (is_listing(s))
        APPEND(b, own->order, own->order_count)->expr = value_in(w, w->marks[MARK_NUMBER]);
    w->rows = plan_join(
        b, JOIN_LEFT, w->rows, groups,
        terms_equal(b, value_in(w, w->marks[MARK_NUMBER]), value_in(w, owner), false), w->at);
    return reshape_or_empty(b, own);
}

#define SIZE "($3 - $2 + 1)"
/* The rows in those first buckets of ntile that have one more than the others. */
#define IN_LARGER "(" SIZE " % $8 * (" SIZE " / $8 + 1))"

static const struct call {
    const char *name, *sql;
    struct expr *(*lower)(struct window *w, const struct summary *s);
} calls[] = {
    {"row_number", .sql = "$1 - $2 + 1"},
    {"rank", .sql = "$4 - $2 + 1"},
    {"dense_rank", .sql = "$6 - $7 + 1"},
    {"percent_rank", .sql = "CASE WHEN $3 > $2 THEN ($4 - $2)::float8 / ($3 - $2) ELSE 0 END"},
    {"cume_dist", .sql = "($5 - $2 + 1)::float8 / " SIZE},
    {"ntile", .sql = "CASE WHEN $1 - $2 < " IN_LARGER " THEN ($1 - $2) / (" SIZE " / $8 + 1) + 1 "
                     "ELSE ($1 - $2 - " SIZE " % $8) / (" SIZE " / $8) + 1 END"},
    {"lag", .lower = neighbour},
    {"lead", .lower = neighbour},
    {"first_value", .lower = frame_member},
    {"last_value", .lower = frame_member},
    {"nth_value", .lower = frame_member},
};

static struct expr *lower_call(struct window *w, const struct summary *s)
{
    if (strcmp(s->name, "row_number") == 0 && w->partition.count == 0)
        return value_in(w, w->marks[MARK_NUMBER]);
    for (const struct call *c = calls; c < calls + COUNT_OF(calls); c++)
        if (strcmp(c->name, s->name) == 0)
            return c->sql ? formula(w, c->sql, s->count > 0 ? s->args[0] : NULL) : c->lower(w, s);
    return summarize_frames(w, s);
}

static void prepare(struct window *w, struct plan *over)
{
    struct binder *b = w->binder;
    struct hoist listed = {b, &over->left, NULL};
    struct row_order order = {0};
    bool needs_numbers = false;
    reshape_hoist_all(b, over);
    for (size_t i = 0; i < over->binding_count + over->order_count; i++) {
        bool is_partition = i < over->binding_count;
        struct sort_key key = is_partition ? (struct sort_key){.expr = over->bindings[i].expr}
                                           : over->order[i - over->binding_count];
        struct column *c = reshape_hoist(&listed, key.expr);
        if (!column_list_has(w->keys, c))
            *APPEND(b, order.keys, order.count) = key;
        column_list_add(b, &w->keys, c);
        if (is_partition)
            column_list_add(b, &w->partition, c);
    }
    for (size_t i = 0; i < over->summary_count; i++)
        needs_numbers |= !covers_partition(over, &over->summaries[i]);
    w->input = over->left;
    if (needs_numbers)
        w->marks[MARK_NUMBER] = reshape_number(b, &w->input, (struct column_list){0}, order);
    w->rows = w->input =
        reshape_share(w->rewriter, w->input, needs_numbers ? "numbered" : "detail");
}

static bool needs_only_partitions(const struct plan *over)
{
    for (size_t i = 0; i < over->summary_count; i++) {
        const struct summary *s = &over->summaries[i];
        if (strcmp(s->name, "row_number") != 0 &&
            (!covers_partition(over, s) || is_listing(s) || s->distinct))
            return false;
    }
    return true;
}

struct plan *lower_window(struct rewriter *r, struct plan *plan)
{
    if (plan->kind != PLAN_OVER || (plan->binding_count == 0 && plan->summary_count == 1 &&
                                    strcmp(plan->summaries[0].name, "row_number") == 0))
        return plan;
    if ((r->lacks & HAS_PARTITIONS) && needs_only_partitions(plan))
        return plan;
    struct binder *b = r->binder;
    struct window w = {.rewriter = r, .binder = b, .over = plan, .at = plan->at};
    prepare(&w, plan);
    summarize_partitions(&w);
    struct expr **results =
        (struct expr **)binder_new(b, plan->summary_count, sizeof(struct expr *));
    for (size_t i = 0; i < plan->summary_count && !flow_failed(r->flow); i++)
        if (!covers_partition(plan, &plan->summaries[i]))
            results[i] = lower_call(&w, &plan->summaries[i]);
    struct plan *result = reshape_extend(b, w.rows);
    for (size_t i = 0; i < plan->summary_count; i++)
        if (results[i])
            reshape_define(b, result, plan->summaries[i].column, results[i]);
    return result;
}
