/* SQL statements and conditions. The grammar is in a library that the fuzzer cannot see into, so
 * a byte above 127 stands for a whole phrase. */
#include "fuzz.h"
#include "sql/parse.h"

/* clang-format off */
static const char *const phrases[] = {
    "SELECT a", "SELECT *", "SELECT DISTINCT a", "SELECT DISTINCT ON (a) b", "SELECT count(*)",
    "SELECT s.*", "VALUES (1, 'a'), (2, NULL)", "FROM t", "FROM tumble(u, ts, 5) s",
    "FROM (SELECT * FROM t) s", "FROM (SELECT a, max(b) b FROM t GROUP BY 1) s", "FROM (", ") s",
    "FROM w", "WITH w AS (", "WITH w (a) AS (SELECT b FROM u)", "JOIN u ON u.a = t.a",
    "FULL JOIN u USING (a)", "LEFT JOIN tumble(t, proctime(), 5) r USING (window_end)",
    "LEFT JOIN unnest(a) e ON true", ", jsonb_array_elements_text(b) e", ", u", "WHERE a",
    "GROUP BY a", "GROUP BY 1", "HAVING b", "ORDER BY a", "ORDER BY 1 DESC", "LIMIT 1", "OFFSET 2",
    "UNION", "EXCEPT ALL", "WINDOW v AS (ORDER BY a)", "OVER v", "OVER (PARTITION BY a",
    "OVER (v ROWS 1 PRECEDING)", "FILTER (WHERE b)", ", b", ", *", ", t.a", ", s.b.c", ", s",
    ", window_end", ", s.window_end", ", sum(b)", ", rank()", ", lag(a, 1, 0)", ", (SELECT t.a)",
    ", (a, b)", "AS a", "+ 1", "/ 0", "= t.b", "< '1'", "AND b", "OR true", "IS NULL", "IS TRUE",
    "IN (1, b)", "IN (", "= ANY (b)", "> ALL (SELECT b FROM u)", "AND EXISTS (", "BETWEEN 1 AND b",
    "LIKE 'a%'", "::int", "::date", "::numeric(3, 1)", "+ INTERVAL '1' DAY", "[0]", ", ARRAY[a]",
    ", CASE WHEN a THEN 1", "WHEN false THEN b", "END", ", coalesce(a", ", nullif(a, 1)",
    ", extract(epoch FROM a)", ", desc", ", user.id", "(", ")",
};
/* clang-format on */

/* The columns that an expression may read. */
struct sight {
    const struct plan *plan;
    const struct sight *outer;
};

static bool has(const struct plan *plan, const struct column *column)
{
    for (size_t i = 0; plan && i < plan->column_count; i++)
        if (plan->columns[i] == column)
            return true;
    return false;
}

static bool sees(const struct sight *s, const struct column *column)
{
    return s && (has(s->plan->kind == PLAN_SCAN ? s->plan : s->plan->left, column) ||
                 has(s->plan->right, column) || sees(s->outer, column));
}

static void check_plan(const struct plan *plan, const struct sight *outer);

static bool check_expr(void *sight, struct expr *x)
{
    require(x->kind != EXPR_COLUMN || sees(sight, x->column), "a column comes from below");
    for (size_t i = 0; i < x->count; i++)
        check_expr(sight, x->args[i]);
    check_plan(x->subquery, sight);
    return true;
}

static void check_plan(const struct plan *plan, const struct sight *outer)
{
    for (; plan; plan = plan->left) {
        require(plan->kind < PLAN_UNION || (plan->left->column_count == plan->column_count &&
                                            plan->right->column_count == plan->column_count),
                "the sides of a set operation pair up");
        plan_visit_expressions(plan, check_expr, &(struct sight){plan, outer});
        check_plan(plan->right, outer);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct extra extras[] = {{"proctime", TYPE_TIMESTAMPTZ, true, false},
                                          {"window_end", TYPE_TIMESTAMPTZ, false, true}};
    const struct sql_catalog catalog = {NULL, (const char *[]){"tumble", NULL}, extras,
                                        COUNT_OF(extras)};
    struct slice input = {(const char *)data, size};
    bool is_condition = take_choice(&input) % 8 == 0;
    struct buf text = {0};
    while (input.size > 0) {
        unsigned byte = take_choice(&input);
        if (byte > 127)
            buf_format(&text, " %s ", phrases[byte % COUNT_OF(phrases)]);
        else
            buf_add_byte(&text, (char)byte);
    }
    struct sql_error err;
    struct statement *s =
        (is_condition ? sql_parse_condition : sql_parse)(buf_string(&text), &catalog, &err);
    require(s || (err.error.text[0] && err.at <= text.size), "an error has a place in the text");
    if (s)
        check_plan(s->plan, NULL);
    statement_free(s);
    buf_free(&text);
    return 0;
}
