/* Statements and commands that are about a session or a database, and not about rows. */
#include "flow/sql_in/script.h"

#ifdef HAVE_PG_QUERY

#include <fnmatch.h>
#include <strings.h>

void sql_leave_out(struct script *s, node *n)
{
    (void)n;
    flow_remark(s->flow, s->at, "%s is left out, as it changes no rows", script_title(s));
}

void sql_create_index(struct script *s, node *n)
{
    if (n->index_stmt->unique)
        flow_remark(s->flow, s->at,
                    "CREATE UNIQUE INDEX is left out, so nothing checks that its keys are unique");
    else
        sql_leave_out(s, n);
}

void sql_transaction(struct script *s, node *n)
{
    PgQuery__TransactionStmtKind kind = n->transaction_stmt->kind;
    if (kind == PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_BEGIN ||
        kind == PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_START ||
        kind == PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_COMMIT)
        flow_remark(s->flow, s->at,
                    "BEGIN and COMMIT are left out; what a failure undoes is up to the engine");
    else
        decline(s->b, s->at, "a flow cannot undo what it has done");
}

static const char *setting_text(const PgQuery__VariableSetStmt *set)
{
    const PgQuery__AConst *c =
        set->n_args == 1 && IS(set->args[0], A_CONST) ? set->args[0]->a_const : NULL;
    return c && c->val_case == PG_QUERY__A__CONST__VAL_SVAL ? c->sval->sval : "";
}

void sql_set(struct script *s, node *n)
{
    /* A flow is read and run with these. */
    static const char *const assumed[][2] = {
        {"timezone", "UTC"},         {"search_path", "public"},
        {"client_encoding", "UTF8"}, {"standard_conforming_strings", "on"},
        {"datestyle", "ISO"},        {"intervalstyle", "postgres"}};
    static const char *const harmless[] = {"*work_mem",
                                           "*timeout",
                                           "enable_*",
                                           "*_cost",
                                           "*parallel*",
                                           "jit*",
                                           "log_*",
                                           "default_t*",
                                           "xmloption",
                                           "temp_buffers",
                                           "client_min_messages",
                                           "synchronous_commit",
                                           "application_name",
                                           "check_function_bodies",
                                           "row_security",
                                           "effective_*",
                                           "TRANSACTION"};
    const PgQuery__VariableSetStmt *set = n->variable_set_stmt;
    for (size_t i = 0; i < COUNT_OF(assumed); i++)
        if (strcasecmp(set->name, assumed[i][0]) == 0 &&
            strcasecmp(setting_text(set), assumed[i][1]) == 0)
            return;
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (fnmatch(harmless[i], set->name, 0) == 0) {
            flow_remark(s->flow, s->at, "SET is left out where it changes no rows");
            return;
        }
    decline(s->b, s->at, "a flow cannot follow the setting %s", set->name);
}

/* \set NAME VALUE, whose words are joined, and may be in single quotes. */
static void set_variable(struct script *s, const char *rest)
{
    struct slice name = {rest, strcspn(rest, " \t")};
    struct buf value = {0};
    bool is_quoted = false;
    for (const char *c = rest + name.size; *c; c++) {
        if (*c == '\\' || (!is_quoted && strchr("`:\"", *c)))
            decline(s->b, s->at, "\\set is supported only with plain words and quoted text");
        else if (*c == '\'' && !(is_quoted && c[1] == '\''))
            is_quoted = !is_quoted;
        else if (is_quoted || (*c != ' ' && *c != '\t'))
            buf_add_byte(&value, *(*c == '\'' ? c++ : c));
    }
    trait_set(s->flow, &s->splitter.variables, arena_copy(binder_arena(s->b), name),
              buf_string(&value));
    buf_free(&value);
}

static void take_pragma(struct script *s, const char *rest)
{
    static const char *const harmless[] = {"foreign_keys", "journal_mode", "synchronous",
                                           "cache_size",   "temp_store",   "busy_timeout"};
    size_t size = strcspn(rest, " \t\r\n=(");
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (size == strlen(harmless[i]) && strncasecmp(rest, harmless[i], size) == 0) {
            sql_leave_out(s, NULL);
            return;
        }
    decline(s->b, s->at, "a flow cannot follow the setting %.*s", (int)MIN(size, 64), rest);
}

void sql_command(struct script *s, const char *line)
{
    static const char *const cosmetic[] = {
        "echo",     "qecho",      "warn", "timing",  "pset",   "x",     "a",     "t",
        "restrict", "unrestrict", "mode", "headers", "header", "print", "timer", "bail"};
    const char *name = arena_copy(binder_arena(s->b), (struct slice){line, strcspn(line, " \t")});
    const char *rest = line + strlen(name);
    if (s->host.is_sqlite && strcasecmp(name, "pragma") == 0) {
        take_pragma(s, rest + strspn(rest, " \t"));
        return;
    }
    if (strcmp(name, "set") == 0) {
        set_variable(s, rest + strspn(rest, " \t"));
        return;
    }
    for (size_t i = 0; i < COUNT_OF(cosmetic); i++)
        if (strcmp(name, cosmetic[i]) == 0) {
            if (!s->is_schema)
                flow_remark(s->flow, s->at,
                            "commands that only change what is printed are left out");
            return;
        }
    decline(s->b, s->at, "only %s can run it", s->host.is_sqlite ? "sqlite3" : "psql");
}

#endif
