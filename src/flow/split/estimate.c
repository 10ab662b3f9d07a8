/* How many rows each step gives and works on. */
#include "flow/split/assign.h"

#include "flow/run/database.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    UNKNOWN_ROWS = 1000,
    SAMPLE = 16 << 10, /* bytes of a file, for the length of its lines */
    PACKED_LINE = 16,  /* bytes that a line takes in a gzip file */
    DEEPEST_EXPLAINED = 12,
};

#define MOST_ROWS 1e15

struct estimator {
    struct flow *flow;
    struct flow_db *db;
    struct map index;
    struct choice *choices;
    size_t *depths; /* 1 for a table, and more for a query that the server could run; else 0 */
    double work;
};

/* Stores */

static bool count_lines(void *context, const char *path, struct error *err)
{
    (void)err;
    struct stat facts;
    FILE *in = stat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? fopen(path, "re") : NULL;
    if (!in)
        return false;
    char sample[SAMPLE];
    size_t size = fread(sample, 1, sizeof sample, in), lines = 0;
    (void)fclose(in);
    for (size_t i = 0; i < size; i++)
        lines += sample[i] == '\n';
    bool is_packed = size > 1 && memcmp(sample, "\x1f\x8b", 2) == 0;
    double width = is_packed ? PACKED_LINE : (double)MAX(size, 1) / (double)MAX(lines, 1);
    *(double *)context += (double)facts.st_size / width;
    return true;
}

static bool measure_file(const struct dataset *d, double *rows)
{
    struct error ignored;
    const struct file_style *style = d->style ? style_named(d->style) : NULL;
    *rows = 0;
    return style && style->list ? style->list(d, count_lines, rows, &ignored)
                                : count_lines(rows, d->path, &ignored);
}

/* The first line of a plan ends as in "(cost=0.00..1.05 rows=5 width=4)". SQLite gives a number. */
static bool take_count(void *context, const struct value *row, struct error *err)
{
    (void)err;
    double *rows = context;
    if (*rows >= 0 || value_is_null(row[0]))
        return true;
    char *text = slice_string(value_bytes(row[0]));
    const char *number = text;
    for (const char *at = text; (at = strstr(at, " rows="));)
        number = at += strlen(" rows=");
    *rows = strtod(number, NULL);
    free(text);
    return true;
}

/* A failure, as for a table that is yet to be made, must not spoil the transaction. */
static bool ask_database(struct estimator *e, const char *sql, double *rows)
{
    struct error ignored;
    struct dataset *shape = dataset_new(e->flow, DATASET_ROWS, "estimate");
    dataset_add_field(e->flow, shape, "line", declared_plain(TYPE_TEXT));
    double answer = -1;
    bool ok = flow_db_run(e->db, "SAVEPOINT etl_estimate", &ignored) &&
              e->db->driver->ask(e->db, sql, shape, take_count, &answer, &ignored) == ANSWER_ROWS;
    ok = flow_db_run(e->db, "ROLLBACK TO etl_estimate", &ignored) &&
         flow_db_run(e->db, "RELEASE etl_estimate", &ignored) && ok && answer >= 0;
    if (ok)
        *rows = answer;
    return ok;
}

static bool measure_table(struct estimator *e, const struct dataset *d, double *rows)
{
    const char *query =
        e->db->dialect == SQL_POSTGRES ? "EXPLAIN SELECT 1" : "SELECT CAST(count(*) AS TEXT)";
    return ask_database(e,
                        binder_format(e->flow->binder, "%s FROM %s", query,
                                      sql_table_name(e->flow, e->db->dialect, d)),
                        rows);
}

static void estimate_read(struct estimator *e, size_t position)
{
    const struct dataset *d = e->flow->steps[position]->dataset;
    struct choice *c = &e->choices[position];
    if (d->kind == DATASET_ROWS) {
        c->rows = (double)d->row_count * (double)d->repeats;
        return;
    }
    bool is_whole = false;
    for (size_t i = position; i-- > 0 && !is_whole;) {
        const struct flow_step *s = e->flow->steps[i];
        if ((s->kind != FLOW_WRITE && s->kind != FLOW_DROP) || !s->dataset ||
            !dataset_same(s->dataset, d))
            continue;
        c->rows += e->choices[i].rows;
        c->basis = "what the flow writes there";
        is_whole = s->kind == FLOW_DROP || s->mode != WRITE_APPEND;
    }
    double rows = 0;
    bool is_server = e->db && e->db->dialect == SQL_POSTGRES;
    if (!is_whole && (d->path ? measure_file(d, &rows) : e->db && measure_table(e, d, &rows))) {
        e->depths[position] = !d->path && is_server && !c->basis;
        c->rows += rows;
        c->basis = d->path ? "the size of the file" : is_server ? "EXPLAIN" : "a count";
    } else if (!c->basis) {
        c->rows = UNKNOWN_ROWS;
        c->basis = "a guess";
    }
}

/* Plans */

static bool is_call(const struct expr *x, const char *name)
{
    return x->kind == EXPR_CALL && strcmp(x->function->name, name) == 0;
}

/* The share of rows for which a condition holds. */
static double selectivity(const struct expr *x)
{
    if (x->kind != EXPR_AND && x->kind != EXPR_OR)
        return is_call(x, "=") ? 0.1 : is_call(x, "<>") ? 0.9 : 1.0 / 3;
    double share = 1;
    for (size_t i = 0; i < x->count; i++)
        share *= x->kind == EXPR_AND ? selectivity(x->args[i]) : 1 - selectivity(x->args[i]);
    return x->kind == EXPR_AND ? share : 1 - share;
}

static double rows_of(struct estimator *e, const struct plan *plan);

static bool add_subqueries(void *context, struct expr *x)
{
    for (size_t i = 0; i < x->count; i++)
        add_subqueries(context, x->args[i]);
    if (x->subquery)
        rows_of(context, x->subquery);
    return true;
}

static double rows_of(struct estimator *e, const struct plan *plan)
{
    double left = plan->left ? rows_of(e, plan->left) : 0;
    double right = plan->right ? rows_of(e, plan->right) : 0;
    plan_visit_expressions(plan, add_subqueries, e);
    e->work += (left + right) * (plan->kind == PLAN_PROJECT || plan->kind == PLAN_FILTER ? 1 : 3);
    switch (plan->kind) {
    case PLAN_SCAN:
        return e->choices[split_position(&e->index, flow_find(e->flow, plan->scan.table))].rows;
    case PLAN_ONE_ROW:
        return 1;
    case PLAN_FILTER:
        return left * selectivity(plan->condition);
    case PLAN_JOIN: /* A product under a filter is as a rule a join too. */
        return fmax(left, right);
    case PLAN_UNNEST:
        return fmin(left * 5, MOST_ROWS);
    case PLAN_AGGREGATE:
        return plan->binding_count > 0 ? ceil(left / 10) : 1;
    case PLAN_LIMIT:
        return fmin(left, (double)plan->limit);
    case PLAN_UNION:
        return fmin(left + right, MOST_ROWS);
    default:
        return left;
    }
}

struct sounding {
    const struct estimator *estimator;
    size_t depth;
};

static bool sound_input(void *context, struct flow_step *input)
{
    struct sounding *s = context;
    size_t depth = s->estimator->depths[split_position(&s->estimator->index, input)];
    s->depth = MAX(s->depth, depth);
    return depth > 0 && depth < DEEPEST_EXPLAINED;
}

/* The server knows the values in its tables, so its estimate is better than ours. */
static void explain_plan(struct estimator *e, size_t position)
{
    struct flow *f = e->flow;
    const struct flow_step *s = f->steps[position];
    struct sounding below = {e, 0};
    if (s->kind == FLOW_STREAM || !flow_visit_inputs(f, s, sound_input, &below) || below.depth == 0)
        return;
    struct flow quiet = *f; /* whose remarks are of no translation that the user gets */
    quiet.remarks = NULL;
    quiet.remark_count = 0;
    quiet.said = (struct map){0};
    const char *sql = sql_select(&quiet, SQL_POSTGRES, NULL, s->plan);
    map_free(&quiet.said);
    binder_recover(f->binder);
    if (sql &&
        ask_database(e, binder_format(f->binder, "EXPLAIN %s", sql), &e->choices[position].rows)) {
        e->choices[position].basis = "EXPLAIN";
        e->depths[position] = below.depth + 1;
    }
}

void split_estimate(struct flow *f, struct flow_db *db, struct choice *choices)
{
    struct estimator e = {.flow = f,
                          .db = db,
                          .index = split_index(f),
                          .choices = choices,
                          .depths = binder_new(f->binder, f->step_count + 1, sizeof(size_t))};
    for (size_t i = 0; i < f->step_count; i++) {
        const struct flow_step *s = f->steps[i];
        if (s->part && flow_black_box(f, s->part)) {
            choices[i].rows = UNKNOWN_ROWS;
            choices[i].basis = "a guess";
        } else if (s->kind == FLOW_READ) {
            estimate_read(&e, i);
        } else if (s->plan) {
            e.work = 0;
            choices[i].rows = rows_of(&e, s->plan);
            choices[i].work = e.work;
            explain_plan(&e, i);
        }
    }
    map_free(&e.index);
}
