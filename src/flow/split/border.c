/* The stores at the borders between engines, and the steps that fill and read them.
 *
 * PostgreSQL has temporary tables, which psql copies from and to CSV. SQLite has tables in a file
 * that etlctl opens too. Pig and Kettle have files of their own kinds. */
#include "flow/split/border.h"

#include "flow/kettle_text/kettle_text.h"

#include <strings.h>

enum {
    LONGEST_FIELD_NAME = 40,
    DIGITS_OF_A_FLOAT = 15,
};

/* PigStorage has no quotes, and takes empty text for NULL. So text ends with %e, and has escapes
 * for what would end a field or a line. */
#define PIG_ESCAPE                                                                                 \
    "replace(replace(replace(replace($1, '%', '%p'), E'\\t', '%t'), E'\\n', '%n'), E'\\r', '%r') " \
    "|| '%e'"
#define PIG_UNESCAPE                                                                               \
    "replace(replace(replace(replace(replace($1, '%e', ''), '%r', E'\\r'), '%n', E'\\n'), '%t', "  \
    "E'\\t'), '%p', '%')"

struct need {
    const struct flow_step *source;
    bool *is_needed;
};

static bool note_scan(void *context, const struct plan *plan)
{
    const struct need *n = context;
    if (plan->kind == PLAN_SCAN && strcasecmp(plan->scan.table, n->source->name) == 0)
        for (size_t i = 0; i < plan->scan.field_count; i++)
            n->is_needed[flow_column(n->source, plan->scan.fields[i].path)] = true;
    return true;
}

void border_note_needs(const struct flow_step *source, const struct flow_step *user,
                       bool *is_needed)
{
    struct need n = {.source = source};
    n.is_needed = is_needed;
    if (user->plan)
        plan_walk(user->plan, note_scan, &n);
}

/* Stores */

static bool is_escaped(const struct border *b, const struct column *c)
{
    return b->engine == &pig_language && c->type == TYPE_TEXT;
}

/* One that any engine takes as it is. Those that are made up begin as no other does. */
static const char *field_name(struct flow *f, const char *name, size_t position)
{
    size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    bool is_plain = *name >= 'a' && !name[size] && size < LONGEST_FIELD_NAME &&
                    !slice_starts_with(slice_of(name), SLICE_LITERAL("etl_"));
    return is_plain ? name : binder_format(f->binder, "etl_%zu", position + 1);
}

static void check_column(struct flow *f, const struct border *b, const struct column *c)
{
    struct declared_type t = c->declared;
    size_t at = b->source->at;
    bool is_moment = t.type == TYPE_TIMESTAMP || t.type == TYPE_TIMESTAMPTZ;
    bool is_any_decimal = t.type == TYPE_NUMERIC && t.precision < 0;
    if (b->engine == &pig_language && t.type == TYPE_JSON)
        refuse(f->binder, at, "the column %s of %s is nested, so it cannot pass to or from Pig",
               c->name, b->source->name);
    else if (b->engine == &pig_language && is_moment && (t.precision < 0 || t.precision > 3))
        flow_remark(f, at, "timestamps that pass through Pig keep only their milliseconds");
    else if (b->engine == &kettle_language && t.type == TYPE_TEXT && !b->is_outward)
        flow_remark(f, at, "empty text that passes through Kettle becomes NULL");
    else if (b->engine == &kettle_language && is_any_decimal)
        flow_remark(f, at,
                    "a decimal of no declared scale that passes through Kettle loses the zeros at "
                    "its end");
    else if (b->engine == &sqlite_language && t.type == TYPE_NUMERIC &&
             (is_any_decimal || t.precision > DIGITS_OF_A_FLOAT))
        flow_remark(
            f, at,
            "a decimal that passes through SQLite keeps 15 digits, and the zeros at its end "
            "only if its scale is declared");
}

/* Kettle's usual masks would round, and its usual input ends a row at any line end. */
static void fit_for_kettle(struct flow *f, const struct border *b, struct dataset *d)
{
    struct flow *quiet = excerpt_new(f);
    struct flow_step s = {
        .kind = b->is_outward ? FLOW_WRITE : FLOW_READ, .dataset = d, .at = b->source->at};
    kettle_text_settle(quiet, &s);
    excerpt_free(quiet);
    if (!b->is_outward)
        trait_set(f, &d->traits, "newline_possible", "Y");
    for (struct dataset_field *x = d->fields; x < d->fields + d->field_count; x++) {
        if (x->type.type == TYPE_FLOAT)
            trait_set(f, &x->traits, "format", "0.#################E0");
        else if (x->type.type == TYPE_NUMERIC && x->type.precision < 0)
            trait_set(f, &x->traits, "format",
                      "0.############################################################");
    }
}

static struct dataset *store_of(struct flow *f, const struct language *engine,
                                const struct border *b)
{
    bool is_table = b->engine == &sqlite_language || engine == &postgres_language;
    struct dataset *d = dataset_new(f, is_table ? DATASET_TABLE : DATASET_FILE, b->name);
    for (size_t i = 0; i < b->source->column_count; i++) {
        const struct column *c = b->source->columns[i];
        if (!b->is_needed[i])
            continue;
        check_column(f, b, c);
        dataset_add_field(f, d, field_name(f, c->name, i),
                          is_escaped(b, c) ? declared_plain(TYPE_TEXT) : c->declared);
    }
    /* A row needs a field, and Kettle passes over an empty line. */
    if (d->field_count < (b->engine == &kettle_language ? 2U : 1U))
        dataset_add_field(f, d, "etl_row", declared_plain(TYPE_INTEGER));
    d->schema = engine == &postgres_language ? "pg_temp" : NULL;
    if (!is_table) {
        d->path = b->path;
        d->style = b->engine == &pig_language ? "pig" : "csv";
    }
    if (b->engine == &kettle_language)
        fit_for_kettle(f, b, d);
    return d;
}

/* Steps */

static struct plan *sort_as_stored(struct binder *b, struct plan *scan, size_t at)
{
    struct plan *over = plan_new(b, PLAN_OVER, scan, at);
    struct summary number = {.name = "row_number", .at = at, .frame = {FRAME_PEERS, INT64_MIN, 0}};
    struct sort_key key = {.expr = expr_column(b, plan_summarize(b, over, number), at)};
    return plan_sort(b, over, &key, 1, at);
}

/* Whether the store's fields can stand for the source's columns. */
static bool is_direct(const struct border *b, const struct dataset *d)
{
    bool is = !excerpt_is_sorted(b->whole, b->source);
    for (size_t i = 0, k = 0; is && i < b->source->column_count; i++)
        is = !b->is_needed[i] || (!is_escaped(b, b->source->columns[i]) &&
                                  strcmp(d->fields[k++].name, b->source->columns[i]->name) == 0);
    return is;
}

const struct dataset *border_import(struct flow *excerpt, const struct language *engine,
                                    const struct border *b)
{
    struct binder *binder = excerpt->binder;
    const struct flow_step *s = b->source;
    struct dataset *d = store_of(excerpt, engine, b);
    bool is_all = is_direct(b, d);
    struct flow_step *read = flow_read(
        excerpt, is_all ? s->name : excerpt_name(excerpt, b->whole, s->name, "in"), d, s->at);
    read->part = NULL;
    if (is_all)
        return d;
    struct plan *scan = flow_scan(excerpt, read, s->at);
    struct plan *rows = excerpt_is_sorted(b->whole, s) ? sort_as_stored(binder, scan, s->at) : scan;
    struct plan *named = plan_new(binder, PLAN_PROJECT, rows, s->at);
    for (size_t i = 0, k = 0; i < s->column_count; i++) {
        if (!b->is_needed[i])
            continue;
        struct expr *x = expr_column(binder, scan->columns[k++], s->at);
        if (is_escaped(b, s->columns[i]))
            x = expr_template(binder, PIG_UNESCAPE, EXPRS(x), NULL, s->at);
        plan_bind(binder, named, s->columns[i]->name, x);
    }
    flow_query(excerpt, s->name, named, s->at)->part = NULL;
    return d;
}

const struct dataset *border_export(struct flow *excerpt, const struct language *engine,
                                    const struct border *b)
{
    struct binder *binder = excerpt->binder;
    const struct flow_step *s = b->source, *here = flow_find(excerpt, s->name);
    struct dataset *d = store_of(excerpt, engine, b);
    struct plan *scan = flow_scan(excerpt, here, s->at);
    struct plan *rows = plan_new(binder, PLAN_PROJECT, scan, s->at);
    for (size_t i = 0; i < s->column_count; i++) {
        if (!b->is_needed[i])
            continue;
        const struct column *c = s->columns[i];
        struct expr *x = expr_column(binder, scan->columns[flow_column(here, c->name)], s->at);
        if (is_escaped(b, c))
            x = expr_template(binder, PIG_ESCAPE, EXPRS(x), NULL, s->at);
        plan_bind(binder, rows, d->fields[rows->column_count].name, x);
    }
    while (rows->column_count < d->field_count)
        plan_bind(binder, rows, "etl_row", expr_integer(binder, 1, s->at));
    bool is_new = engine == &pig_language || engine == &postgres_language;
    flow_write(excerpt, excerpt_name(excerpt, b->whole, s->name, "out"), rows, d,
               is_new ? WRITE_CREATE : WRITE_REPLACE, s->at)
        ->part = NULL;
    return d;
}
