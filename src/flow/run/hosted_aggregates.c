/* Aggregates of a hosted connection. Most take each row as it comes. One with DISTINCT or an order,
 * or over a frame that rows also leave, holds its rows and goes through them for each result. */
#include "flow/run/sqlite.h"

#include <stdlib.h>

struct hosted_summary {
    struct sqlite *db;
    struct summary is;
    struct declared_type *types; /* of the arguments, and then of the keys */
    struct value *row;
    bool holds_rows;
};

struct held_row {
    struct slice key; /* to sort by */
    size_t number;
    struct value args[]; /* and then their bytes, and those of the key */
};

/* SQLite zeroes it. */
struct group {
    struct arena kept;
    struct held_row **rows;
    size_t first, count, capacity;
    struct map seen; /* for DISTINCT */
    int64_t state[];
};

static struct group *group_of(sqlite3_context *call, const struct hosted_summary *s)
{
    struct group *g =
        sqlite3_aggregate_context(call, (int)(sizeof *g + s->is.aggregate->state_size));
    if (!g)
        sqlite3_result_error_nomem(call);
    return g;
}

static bool accumulate(const struct hosted_summary *s, void *state, struct arena *kept)
{
    const struct aggregate *a = s->is.aggregate;
    if (s->is.count > 0 && value_is_null(s->row[0]) && !a->sees_nulls)
        return true;
    return function_prepare(&s->db->calling, a->takes, s->row, s->is.count) &&
           a->add(&s->db->calling, state, kept, s->row);
}

static void add_sort_key(struct buf *out, struct value v, const struct sort_key *key)
{
    buf_add_byte(out, (char)(value_is_null(v) != key->nulls_first));
    size_t start = out->size;
    value_add_key(out, v);
    for (size_t i = start; key->descending && i < out->size; i++)
        out->data[i] = (char)~out->data[i];
}

static struct held_row *copy_row(const struct hosted_summary *s, struct slice key, size_t number)
{
    size_t size = sizeof(struct held_row) + s->is.count * sizeof(struct value) + key.size;
    for (size_t i = 0; i < s->is.count; i++)
        size += s->row[i].size;
    struct held_row *row = mem_resize(NULL, 1, size);
    char *next = (char *)&row->args[s->is.count];
    for (size_t i = 0; i < s->is.count; i++) {
        row->args[i] = s->row[i];
        if (s->row[i].size > 0)
            row->args[i].bytes = memcpy(next, s->row[i].bytes, s->row[i].size);
        next += s->row[i].size;
    }
    row->key = (struct slice){memcpy(next, key.data, key.size), key.size};
    row->number = number;
    return row;
}

static void hold(const struct hosted_summary *s, struct group *g)
{
    struct buf key = {0};
    for (size_t i = 0; i < s->is.order_count; i++)
        add_sort_key(&key, s->row[s->is.count + i], &s->is.order[i]);
    size_t start = key.size, known = g->seen.count;
    for (size_t i = 0; s->is.distinct && i < s->is.count; i++)
        value_add_key(&key, s->row[i]);
    if (s->is.distinct)
        map_add(&g->seen, slice_from(buf_slice(&key), start), 1);
    if (!s->is.distinct || g->seen.count > known) {
        if (g->count == g->capacity) {
            g->capacity = 2 * g->capacity + 8;
            g->rows = mem_resize(g->rows, g->capacity, sizeof(struct held_row *));
        }
        g->rows[g->count] = copy_row(s, buf_slice(&key), g->count);
        g->count++;
    }
    buf_free(&key);
}

static void enter(sqlite3_context *call, int count, sqlite3_value **args)
{
    const struct hosted_summary *s = sqlite3_user_data(call);
    struct group *g = group_of(call, s);
    for (int i = 0; i < count; i++)
        s->row[i] = hosted_decode(args[i], s->types[i]);
    if (g && s->holds_rows)
        hold(s, g);
    else if (g && !accumulate(s, g->state, &g->kept))
        hosted_return(s->db, call, NULL, TYPE_ANY, s->is.at);
    arena_clear(&s->db->scratch);
}

/* It is always the oldest row that leaves a frame. */
static void leave(sqlite3_context *call, int count, sqlite3_value **args)
{
    (void)count, (void)args;
    struct group *g = group_of(call, sqlite3_user_data(call));
    if (g && g->first < g->count)
        free(g->rows[g->first++]);
}

static int compare_rows(const void *left, const void *right)
{
    const struct held_row *x = *(struct held_row *const *)left;
    const struct held_row *y = *(struct held_row *const *)right;
    int order = slice_compare(x->key, y->key);
    return order ? order : (x->number > y->number) - (x->number < y->number);
}

static bool go_through(const struct hosted_summary *s, struct group *g)
{
    size_t count = g->count - g->first;
    struct held_row **rows = mem_zeroed(count + 1, sizeof(struct held_row *));
    for (size_t i = 0; i < count; i++)
        rows[i] = g->rows[g->first + i];
    if (s->is.distinct || s->is.order_count > 0)
        qsort(rows, count, sizeof(struct held_row *), compare_rows);
    memset(g->state, 0, s->is.aggregate->state_size);
    arena_clear(&g->kept);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        memcpy(s->row, rows[i]->args, s->is.count * sizeof *s->row);
        ok = accumulate(s, g->state, &g->kept);
        arena_clear(&s->db->scratch);
    }
    free(rows);
    return ok;
}

static void give(sqlite3_context *call)
{
    const struct hosted_summary *s = sqlite3_user_data(call);
    struct group *g = group_of(call, s);
    struct value result;
    if (!g)
        return;
    bool ok = (!s->holds_rows || go_through(s, g)) &&
              s->is.aggregate->finish(&s->db->calling, g->state, &result);
    hosted_return(s->db, call, ok ? &result : NULL, s->is.column->type, s->is.at);
}

static void finish(sqlite3_context *call)
{
    give(call);
    struct group *g = sqlite3_aggregate_context(call, 0);
    if (!g)
        return;
    for (size_t i = g->first; i < g->count; i++)
        free(g->rows[i]);
    free(g->rows);
    map_free(&g->seen);
    arena_free(&g->kept);
}

const char *hosted_aggregate(void *context, const struct summary *summary, bool is_window)
{
    struct sqlite *db = context;
    size_t count = summary->count + summary->order_count;
    struct hosted_summary *s = arena_take(&db->kept, sizeof *s);
    *s = (struct hosted_summary){.db = db,
                                 .is = *summary,
                                 .types = arena_zeroed(&db->kept, count + 1, sizeof *s->types),
                                 .row = arena_zeroed(&db->kept, count + 1, sizeof *s->row),
                                 .holds_rows = summary->distinct || summary->order_count > 0 ||
                                               (is_window && summary->frame.first != INT64_MIN)};
    for (size_t i = 0; i < count; i++)
        s->types[i] = expr_declared(i < summary->count ? summary->args[i]
                                                       : summary->order[i - summary->count].expr);
    const char *name = hosted_new_name(db);
    (void)sqlite3_create_window_function(db->handle, name, (int)count, SQLITE_UTF8, s, enter,
                                         finish, give, leave, NULL);
    return name;
}

static void enter_only(sqlite3_context *call, int count, sqlite3_value **args)
{
    (void)count;
    sqlite3_value **only = sqlite3_aggregate_context(call, sizeof(sqlite3_value *));
    if (only && *only)
        sqlite3_result_error(call, "more than one row returned by a subquery used as an expression",
                             -1);
    else if (!only || !(*only = sqlite3_value_dup(args[0])))
        sqlite3_result_error_nomem(call);
}

static void finish_only(sqlite3_context *call)
{
    sqlite3_value **only = sqlite3_aggregate_context(call, 0);
    if (only && *only) {
        sqlite3_result_value(call, *only);
        sqlite3_value_free(*only);
    }
}

int hosted_add_only(struct sqlite *db)
{
    return sqlite3_create_function(db->handle, HOSTED_ONLY, 1, SQLITE_UTF8, NULL, NULL, enter_only,
                                   finish_only);
}
