/* What follows OVER. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

/* The bits of `frame_options`, which the library's headers do not name. Each for an end is twice
 * that for a start. */
enum {
    IS_WRITTEN = 0x1,
    IN_ROWS = 0x4,
    STARTS_UNBOUNDED = 0x20 | 0x80,
    STARTS_PRECEDING = 0x800,
    STARTS_FOLLOWING = 0x2000,
    EXCLUDES = 0x8000 | 0x10000 | 0x20000,
};

static int64_t bind_edge(struct binder *b, int options, node *offset, int64_t unbounded)
{
    if (!(options & (STARTS_PRECEDING | STARTS_FOLLOWING)))
        return options & STARTS_UNBOUNDED ? unbounded : 0;
    int64_t rows = bind_count(b, offset, "the offset of a frame", -1);
    rows = MIN(rows, INT64_MAX / 2);
    return options & STARTS_PRECEDING ? -rows : rows;
}

static struct row_frame bind_frame(struct binder *b, const PgQuery__WindowDef *w)
{
    size_t at = source_place(b->source, w->location);
    int options = w->frame_options;
    if (options & EXCLUDES)
        decline(b, source_find(b->source, TOKEN(EXCLUDE), at), "EXCLUDE is not supported");
    if (!(options & IN_ROWS) && (w->start_offset || w->end_offset))
        decline(b, place_of(b, w->start_offset ? w->start_offset : w->end_offset),
                "RANGE and GROUPS with an offset are not supported; use ROWS");
    struct row_frame frame = {.unit = options & IN_ROWS ? FRAME_ROWS : FRAME_PEERS};
    frame.first = bind_edge(b, options, w->start_offset, INT64_MIN);
    frame.last = bind_edge(b, options >> 1, w->end_offset, INT64_MAX);
    return frame;
}

static struct name name_of_window(struct binder *b, const PgQuery__WindowDef *w, const char *name)
{
    return source_name(b->source, name, source_place(b->source, w->location));
}

/* Among those of the WINDOW clause that come before `user`. */
static const PgQuery__WindowDef *find_window(struct binder *b, const PgQuery__WindowDef *user,
                                             const char *name)
{
    const PgQuery__SelectStmt *select = b->scope->select;
    for (size_t i = 0; i < select->n_window_clause; i++) {
        const PgQuery__WindowDef *w = select->window_clause[i]->window_def;
        if (w == user)
            break;
        if (name_matches(name_of_window(b, user, name), name_of_window(b, w, w->name).text, false))
            return w;
    }
    return NULL;
}

static const PgQuery__WindowDef *need_window(struct binder *b, const PgQuery__WindowDef *user,
                                             const char *name)
{
    const PgQuery__WindowDef *w = find_window(b, user, name);
    if (!w)
        refuse(b, source_place(b->source, user->location),
               "there is no window \"%s\"; define it with WINDOW",
               name_of_window(b, user, name).text);
    return w;
}

static void bind_keys(struct binder *b, const PgQuery__WindowDef *w, struct plan *over)
{
    const PgQuery__WindowDef *base = w->refname[0] ? need_window(b, w, w->refname) : NULL;
    if (base && binder_descend(b)) {
        bind_keys(b, base, over);
        b->depth--;
        if (w->n_partition_clause > 0 || (w->n_order_clause > 0 && over->order_count > 0) ||
            base->frame_options & IS_WRITTEN)
            refuse(b, source_place(b->source, w->location),
                   "a window that builds on another may only add an ORDER BY or a frame, and the "
                   "other may have no frame");
    }
    for (size_t i = 0; i < w->n_partition_clause; i++) {
        struct expr *key = bind_expr(b, w->partition_clause[i]);
        APPEND(b, over->bindings, over->binding_count)->expr = key;
    }
    for (size_t i = 0; i < w->n_order_clause; i++) {
        const PgQuery__SortBy *by = w->order_clause[i]->sort_by;
        struct sort_key key = sort_key_of(b, by, bind_expr(b, by->node));
        *APPEND(b, over->order, over->order_count) = key;
    }
}

static struct plan *bind_definition(struct binder *b, const PgQuery__WindowDef *w,
                                    struct row_frame *frame)
{
    struct plan *over = plan_new(b, PLAN_OVER, NULL, source_place(b->source, w->location));
    b->scope->bars_windows = "a window";
    bind_keys(b, w, over);
    b->scope->bars_windows = NULL;
    *frame = bind_frame(b, w);
    return over;
}

static bool windows_equal(const struct plan *x, const struct plan *y)
{
    if (x->binding_count != y->binding_count || x->order_count != y->order_count)
        return false;
    for (size_t i = 0; i < x->binding_count; i++)
        if (!expr_equal(x->bindings[i].expr, y->bindings[i].expr, false))
            return false;
    return sort_keys_equal(x->order, y->order, x->order_count);
}

struct plan *bind_window(struct binder *b, const PgQuery__WindowDef *over, struct row_frame *frame)
{
    struct scope *s = b->scope;
    const PgQuery__WindowDef *named = over->name[0] ? need_window(b, over, over->name) : NULL;
    struct plan *plan = bind_definition(b, named ? named : over, frame);
    for (size_t i = 0; i < s->window_count; i++)
        if (windows_equal(s->windows[i], plan))
            return s->windows[i];
    return *APPEND(b, s->windows, s->window_count) = plan;
}

void check_windows(struct binder *b)
{
    const PgQuery__SelectStmt *select = b->scope->select;
    for (size_t i = 0; i < select->n_window_clause && !b->failed; i++) {
        const PgQuery__WindowDef *w = select->window_clause[i]->window_def;
        struct plan *over = bind_definition(b, w, &(struct row_frame){0});
        if (find_window(b, w, w->name))
            refuse(b, over->at, "there are two windows called \"%s\"; rename one",
                   name_of_window(b, w, w->name).text);
    }
}

#endif
