#include "operators/sql/query.h"

#include <stdlib.h>

#define EXAMPLE "TUMBLE(input, time, INTERVAL '5 seconds')"

enum {
    MOST_OVERLAP = 10000, /* windows that one record is in */
    LONGEST_DAYS = 36525,
};

static const char *const functions[] = {"tumble", "hop", NULL};

static const struct extra extras[EXTRAS] = {
    [EXTRA_PROCTIME] = {"proctime", TYPE_TIMESTAMPTZ, .is_call = true},
    [EXTRA_WINDOW_START] = {"window_start", TYPE_TIMESTAMPTZ, .is_uniform = true},
    [EXTRA_WINDOW_END] = {"window_end", TYPE_TIMESTAMPTZ, .is_uniform = true},
};

static bool refuse(struct sql_error *err, size_t at, const char *why)
{
    err->at = at;
    return error_set(&err->error, "%s", why);
}

static bool read_length(const struct expr *x, struct arena *a, int64_t *ms, struct sql_error *err)
{
    const int64_t day = INT64_C(86400000);
    struct value v = x->constant;
    if (x->kind != EXPR_CONSTANT || (v.type != TYPE_TEXT && v.type != TYPE_INTERVAL))
        return refuse(err, x->at, "this must be a length of time, such as INTERVAL '5 seconds'");
    err->at = x->at;
    if (!value_coerce(&v, TYPE_INTERVAL, a, &err->error))
        return false;
    struct interval length;
    memcpy(&length, v.bytes, sizeof length);
    *ms = length.days * day + length.microseconds / 1000;
    if (length.months != 0)
        return refuse(err, x->at, "months and years differ in length; give the window in days");
    if (*ms <= 0 || *ms > LONGEST_DAYS * day || length.microseconds % 1000 != 0)
        return refuse(err, x->at, "this must be whole milliseconds, from one up to 100 years");
    return true;
}

static bool read_time(const struct scan *scan, const char **path, struct sql_error *err)
{
    const struct expr *x = scan->args[0];
    for (size_t i = 0; x->kind == EXPR_COLUMN && i < scan->field_count; i++) {
        const struct field *f = &scan->fields[i];
        *path = f->source == FIELD_PATH ? f->path : NULL;
        if (f->column == x->column &&
            (*path || (f->source == FIELD_EXTRA && f->extra == EXTRA_PROCTIME)))
            return true;
    }
    return refuse(err, x->at,
                  "a window's time is a field, without quotes, or proctime(); compute any other in "
                  "a stage before this one");
}

struct use {
    struct stream stream;
    int64_t size, slide;
};

static bool read_use(const struct plan *p, struct arena *a, struct use *use, struct sql_error *err)
{
    const struct scan *scan = &p->scan;
    *use = (struct use){.stream.input = scan->table};
    if (!scan->function)
        return true;
    bool hops = strcmp(scan->function, "hop") == 0;
    if (scan->arg_count != (hops ? 3 : 2))
        return refuse(err, p->at,
                      hops ? "write HOP(input, time, slide, size), as in HOP(bids, ts, "
                             "INTERVAL '2 seconds', INTERVAL '10 seconds')"
                           : "write " EXAMPLE);
    if (!read_time(scan, &use->stream.time, err) ||
        !read_length(scan->args[1], a, &use->slide, err) ||
        !read_length(scan->args[scan->arg_count - 1], a, &use->size, err))
        return false;
    return use->size / use->slide <= MOST_OVERLAP ||
           refuse(err, scan->args[1]->at,
                  "each record would be in more than 10000 windows; make the slide longer");
}

static int compare_streams(const void *left, const void *right)
{
    const struct stream *a = left;
    const struct stream *b = right;
    int order = strcmp(a->input, b->input);
    return order != 0 ? order : strcmp(a->time ? a->time : "", b->time ? b->time : "");
}

static size_t index_of(const struct query *q, const struct stream *stream)
{
    size_t i = 0;
    while (i < q->stream_count && compare_streams(&q->streams[i], stream) != 0)
        i++;
    return i;
}

static bool check_alike(const struct use *first, const struct use *use, size_t at,
                        struct sql_error *err)
{
    if (!first->size != !use->size)
        return refuse(err, at,
                      "if one input of a query has a window, all need it; write " EXAMPLE
                      " for each");
    if (first->size != use->size || first->slide != use->slide)
        return refuse(
            err, at, "the inputs of a query have the same window; for another, use a second stage");
    return !first->stream.time == !use->stream.time ||
           refuse(err, at, "use proctime() for all the inputs of a query, or for none");
}

static bool find_streams(struct query *q, struct sql_error *err)
{
    struct statement *s = q->statement;
    if (s->scan_count == 0)
        return refuse(err, 0, "the query reads nothing; add FROM and an input");
    struct use *uses = arena_zeroed(&s->arena, s->scan_count, sizeof *uses);
    q->streams = arena_zeroed(&s->arena, s->scan_count, sizeof *q->streams);
    for (size_t i = 0; i < s->scan_count; i++) {
        if (!read_use(s->scans[i], &s->arena, &uses[i], err) ||
            !check_alike(uses, &uses[i], s->scans[i]->at, err))
            return false;
        if (index_of(q, &uses[i].stream) == q->stream_count)
            q->streams[q->stream_count++] = uses[i].stream;
    }
    qsort(q->streams, q->stream_count, sizeof *q->streams, compare_streams);
    for (size_t i = 0; i < s->scan_count; i++)
        s->scans[i]->scan.source = index_of(q, &uses[i].stream);
    q->size = uses->size;
    q->slide = uses->slide;
    return true;
}

/* What the operator does, if that takes more than one record. The flags say which of its sides
 * read an input. */
static const char *work_across_records(const struct plan *p, bool left, bool right)
{
    switch (p->kind) {
    case PLAN_JOIN:
        return (left && right) || p->join == JOIN_FULL || p->join == (left ? JOIN_RIGHT : JOIN_LEFT)
                   ? "a join"
                   : NULL;
    case PLAN_AGGREGATE:
        return p->summary_count > 0 ? "an aggregate" : "GROUP BY or DISTINCT";
    case PLAN_OVER:
        return "OVER";
    case PLAN_SORT:
        return "ORDER BY";
    case PLAN_LIMIT:
        return "LIMIT or OFFSET";
    case PLAN_UNION:
        return !p->all ? "UNION without ALL" : left && right ? NULL : "a UNION with constant rows";
    case PLAN_INTERSECT:
    case PLAN_EXCEPT:
        return "INTERSECT or EXCEPT";
    default:
        return NULL;
    }
}

static bool need_window(struct sql_error *err, size_t at, const char *work)
{
    err->at = at;
    return error_set(&err->error, "%s needs a window, since an input has no end; read " EXAMPLE,
                     work);
}

/* Marks the scans that `p` takes rows from, and sets `*reads` if there is one. */
static bool check_each(const struct statement *s, const struct plan *p, bool *reached, bool *reads,
                       struct sql_error *err)
{
    bool left = false;
    bool right = false;
    if ((p->left && !check_each(s, p->left, reached, &left, err)) ||
        (p->right && !check_each(s, p->right, reached, &right, err)))
        return false;
    for (size_t i = 0; p->kind == PLAN_SCAN && i < s->scan_count; i++)
        reached[i] |= s->scans[i] == p;
    *reads = left || right || p->kind == PLAN_SCAN;
    const char *work = *reads ? work_across_records(p, left, right) : NULL;
    return !work || need_window(err, p->at, work);
}

static bool check_record_by_record(struct statement *s, struct sql_error *err)
{
    bool *reached = arena_zeroed(&s->arena, s->scan_count, sizeof *reached);
    bool reads = false;
    if (!check_each(s, s->plan, reached, &reads, err))
        return false;
    for (size_t i = 0; i < s->scan_count; i++)
        if (!reached[i])
            return need_window(err, s->scans[i]->at, "a subquery on an input");
    return true;
}

struct query *query_parse(const char *text, const char *const *inputs, struct sql_error *err)
{
    struct query *q = mem_zeroed(1, sizeof *q);
    q->statement = sql_parse(text, &(struct sql_catalog){inputs, functions, extras, EXTRAS}, err);
    if (q->statement && find_streams(q, err) &&
        (q->size > 0 || check_record_by_record(q->statement, err)))
        return q;
    query_free(q);
    return NULL;
}

void query_free(struct query *q)
{
    if (q)
        statement_free(q->statement);
    free(q);
}

void query_add_signature(struct buf *out, const struct query *q)
{
    buf_format(out, "%s(", q->size == 0 ? "EACH" : q->size == q->slide ? "TUMBLE" : "HOP");
    for (const struct stream *s = q->streams; s < q->streams + q->stream_count; s++) {
        buf_format(out, "%s%s", s > q->streams ? ", " : "", s->input);
        if (q->size > 0)
            buf_format(out, " by %s", s->time ? s->time : "proctime()");
    }
    if (q->size != q->slide)
        buf_format(out, "; %lld", (long long)q->slide);
    if (q->size > 0)
        buf_format(out, "; %lld", (long long)q->size);
    buf_add_byte(out, ')');
}
