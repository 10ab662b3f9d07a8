#include "sql/parse.h"

#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

static bool names_table_function(const struct binder *b)
{
    const struct source *s = b->source;
    for (size_t i = 0; i + 1 < s->count; i++)
        if (s->tokens[i].name.text && s->tokens[i + 1].kind == '(' &&
            find_table_function(b, s->tokens[i].name))
            return true;
    return false;
}

static const PgQuery__SelectStmt *only_select(struct binder *b, const PgQuery__ParseResult *tree)
{
    const struct source *s = b->source;
    if (tree->n_stmts == 0)
        refuse(b, 0, "there is no statement; write a SELECT");
    else if (tree->n_stmts > 1)
        refuse(b, source_place(s, tree->stmts[1]->stmt_location),
               "a second statement begins here; write only one");
    else if (!IS(tree->stmts[0]->stmt, SELECT_STMT))
        refuse(b, s->tokens[0].start, "only SELECT is supported, and this is another statement");
    return b->failed ? NULL : tree->stmts[0]->stmt->select_stmt;
}

static struct statement *parse(const char *text, bool is_condition,
                               const struct sql_catalog *catalog, struct sql_error *err)
{
    struct statement *s = mem_zeroed(1, sizeof *s);
    struct source source = {.text = text, .is_condition = is_condition};
    struct binder b = {.statement = s, .source = &source, .catalog = catalog, .err = err};
    const PgQuery__ParseResult *tree = source_parse(&source, err);
    const PgQuery__SelectStmt *select = tree ? only_select(&b, tree) : NULL;
    if (select) {
        b.has_table_function = names_table_function(&b);
        finish_statement(&b, is_condition ? bind_lone_condition(&b, select)
                                          : bind_query(&b, select, NULL));
    }
    patterns_free(b.patterns);
    arena_free(&source.arena);
    if (select && !b.failed)
        return s;
    statement_free(s);
    return NULL;
}

#else

static struct statement *parse(const char *text, bool is_condition,
                               const struct sql_catalog *catalog, struct sql_error *err)
{
    (void)text, (void)is_condition, (void)catalog;
    err->at = 0;
    error_set(&err->error, "this etlctl was built without SQL; install libpg-query-dev and "
                           "libprotobuf-c-dev, and build it again");
    return NULL;
}

#endif

struct statement *sql_parse(const char *text, const struct sql_catalog *catalog,
                            struct sql_error *err)
{
    return parse(text, false, catalog, err);
}

struct statement *sql_parse_condition(const char *text, const struct sql_catalog *catalog,
                                      struct sql_error *err)
{
    return parse(text, true, catalog, err);
}
