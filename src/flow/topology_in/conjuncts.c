/* Cuts a filter at its ANDs, and finds the pieces that PostgreSQL decides for a row exactly as the
 * stage does for the row's JSON. Only forms that are known to be so are taken, and none can fail.
 */
#include "flow/topology_in/amend.h"

#include "flow/sql_out/sql_out.h"
#include "operators/postgres/source_sql.h"

#include <ctype.h>

enum {
    DOUBLE_DIGITS = 15 /* a decimal of so many comes back from a double unchanged */
};

struct judge {
    struct flow *flow;
    struct binder *b;
    const struct query_shape *shape;
    const struct scan *scan;
    bool has_times;
};

/* What is known of an expression. */
struct verdict {
    bool is_safe;    /* it cannot fail, and has values of `type` */
    enum type type;  /* TYPE_JSON for any */
    const char *sql; /* NULL if it cannot move */
};

static const struct verdict unsafe = {.type = TYPE_JSON};

static bool is_named(const struct expr *x, const char *name)
{
    return x->kind == EXPR_CALL && strcmp(x->function->name, name) == 0;
}

static bool is_among(const struct expr *x, const char *names)
{
    return x->kind == EXPR_CALL && sql_token_is(slice_of(x->function->name), names);
}

static bool is_exact(enum type type)
{
    return type == TYPE_INTEGER || type == TYPE_NUMERIC;
}

static bool is_moment(enum type type)
{
    return type == TYPE_DATE || type == TYPE_TIMESTAMP || type == TYPE_TIMESTAMPTZ;
}

static struct verdict judge_constant(struct judge *j, struct value v)
{
    struct verdict found = {.is_safe = true, .type = (enum type)v.type};
    if (value_is_null(v))
        return found;
    struct buf text = {0}, quoted = {0};
    value_add_text(&text, v);
    bool is_tame = true; /* for YAML, for variables, and for any setting of the server */
    for (const char *c = buf_string(&text); *c; c++) {
        is_tame &= !iscntrl((unsigned char)*c) && *c != '\\' && *c != '$';
        buf_format(&quoted, *c == '\'' ? "'%c" : "%c", *c);
    }
    const char *spelled = buf_string(&quoted);
    if (found.type == TYPE_BOOLEAN || (is_exact(found.type) && !strpbrk(spelled, "NI")))
        found.sql = binder_format(j->b, "%s", spelled);
    else if (found.type == TYPE_TEXT && is_tame)
        found.sql = binder_format(j->b, "'%s'", spelled);
    else if (is_moment(found.type))
        found.sql = binder_format(j->b, "%s '%s'", declared_name(j->b, declared_plain(found.type)),
                                  spelled);
    buf_free(&text);
    buf_free(&quoted);
    return found;
}

static struct verdict judge_field(struct judge *j, const struct expr *x)
{
    const struct dataset_field *field = shape_column(j->shape, records_path(j->scan, x));
    struct verdict found = {.is_safe = true, .type = field ? field->type.type : TYPE_JSON};
    /* The JSON of char(n) has its spaces, and that of a real is rounded. */
    if (found.type != TYPE_JSON && !field->type.is_padded && !strchr(field->name, '$') &&
        (found.type != TYPE_FLOAT || field->type.width == 8))
        found.sql = sql_name(j->flow, SQL_POSTGRES, field->name);
    return found;
}

static struct verdict judge(struct judge *j, const struct expr *x);

static const char *in_parentheses(struct judge *j, const struct expr *x, const char *sql)
{
    bool is_needed = sql && (x->kind == EXPR_CALL || x->kind == EXPR_AND || x->kind == EXPR_OR);
    return is_needed ? binder_format(j->b, "(%s)", sql) : sql;
}

static bool is_ascii(struct slice text)
{
    bool is = true;
    for (size_t i = 0; i < text.size; i++)
        is &= (text.data[i] & 0x80) == 0;
    return is;
}

/* Whether two values that can be compared are compared alike, if `suffix` follows the second. */
static bool compare_alike(struct judge *j, const struct expr *x, const struct verdict *sides,
                          const char **suffix)
{
    const struct expr *constant = x->args[x->args[0]->kind == EXPR_CONSTANT ? 0 : 1];
    bool has_constant = constant->kind == EXPR_CONSTANT;
    enum type left = sides[0].type, right = sides[1].type;
    if (left == TYPE_FLOAT || right == TYPE_FLOAT)
        return has_constant && strlen(sides[constant == x->args[1]].sql) <= DOUBLE_DIGITS;
    if (left == TYPE_TEXT && right == TYPE_TEXT) {
        bool orders = is_among(x, "< <= > >= ");
        *suffix = orders ? " COLLATE \"C\"" : "";
        return has_constant && (!orders || is_ascii(value_bytes(constant->constant)));
    }
    if (!is_moment(left) && !is_moment(right))
        return left == TYPE_BOOLEAN || is_exact(left);
    j->has_times = true;
    if (x->args[0]->kind == EXPR_CAST || x->args[1]->kind == EXPR_CAST)
        return has_constant;
    return x->args[1]->kind == EXPR_CONSTANT && right == TYPE_TEXT &&
           records_time_sorts(left, x->function->name, value_bytes(constant->constant));
}

/* As values in a record have it, where times are text and no number is a float. */
static enum type family_of(const struct expr *x, enum type type)
{
    if (is_moment(type))
        return x->kind == EXPR_COLUMN ? TYPE_TEXT : TYPE_TIMESTAMPTZ;
    return is_exact(type) || type == TYPE_FLOAT ? TYPE_NUMERIC : type;
}

static struct verdict judge_comparison(struct judge *j, const struct expr *x,
                                       const struct verdict *sides)
{
    enum type family = family_of(x->args[0], sides[0].type);
    if (family != family_of(x->args[1], sides[1].type) || family == TYPE_JSON)
        return unsafe;
    struct verdict found = {.is_safe = true, .type = TYPE_BOOLEAN};
    const char *suffix = "", *sql[2];
    for (size_t i = 0; i < 2; i++)
        sql[i] =
            family == TYPE_BOOLEAN ? in_parentheses(j, x->args[i], sides[i].sql) : sides[i].sql;
    if (sql[0] && sql[1] && compare_alike(j, x, sides, &suffix))
        found.sql =
            binder_format(j->b, "%s %s %s%s", sql[0],
                          is_named(x, "is distinct from") ? "IS DISTINCT FROM" : x->function->name,
                          sql[1], suffix);
    return found;
}

static struct verdict judge_test(struct judge *j, const struct expr *x, struct verdict tested)
{
    static const struct {
        const char *name, *before, *after;
        bool takes_any;
    } tests[] = {
        {"not", "NOT ", "", false},
        {"is null", "", " IS NULL", true},
        {"is not null", "", " IS NOT NULL", true},
        {"is true", "", " IS TRUE", false},
        {"is false", "", " IS FALSE", false},
    };
    const char *sql = in_parentheses(j, x->args[0], tested.sql);
    for (size_t i = 0; i < COUNT_OF(tests); i++)
        if (is_named(x, tests[i].name) && (tests[i].takes_any || tested.type == TYPE_BOOLEAN))
            return (struct verdict){
                true, TYPE_BOOLEAN,
                sql ? binder_format(j->b, "%s%s%s", tests[i].before, sql, tests[i].after) : NULL};
    /* What these give depends on the database's locale or encoding. */
    if (tested.type == TYPE_TEXT && is_among(x, "lower upper btrim ltrim rtrim length "))
        return (struct verdict){true, is_named(x, "length") ? TYPE_INTEGER : TYPE_TEXT, NULL};
    return unsafe;
}

static struct verdict judge_operator(struct judge *j, const struct expr *x,
                                     const struct verdict *sides)
{
    const struct expr *right = x->args[1];
    if (records_is_comparison(x))
        return judge_comparison(j, x, sides);
    if (right->kind != EXPR_CONSTANT || !sides[1].sql || sides[0].type != sides[1].type)
        return unsafe;
    const char *symbol = is_named(x, "~~") ? "LIKE" : is_named(x, "!~~") ? "NOT LIKE" : NULL;
    struct verdict found = {.is_safe = true, .type = TYPE_BOOLEAN};
    if (is_named(x, "%") && right->type == TYPE_INTEGER && right->constant.integer > 0) {
        symbol = "%";
        found.type = TYPE_INTEGER;
    } else if (right->type != TYPE_TEXT || !is_among(x, "~~ !~~ ~~* !~~* ")) {
        return unsafe;
    }
    if (symbol && sides[0].sql)
        found.sql = binder_format(j->b, "%s %s %s", sides[0].sql, symbol, sides[1].sql);
    return found;
}

/* An OR comes in parentheses of its own, so that any condition can be joined to others by AND. */
static struct verdict judge_connective(struct judge *j, const struct expr *x,
                                       const struct verdict *terms)
{
    struct verdict found = {.is_safe = true, .type = TYPE_BOOLEAN};
    struct buf sql = {0};
    bool moves = true;
    for (size_t i = 0; i < x->count; i++) {
        found.is_safe &= terms[i].type == TYPE_BOOLEAN;
        moves &= terms[i].sql != NULL;
        if (moves)
            buf_format(&sql, "%s%s",
                       i == 0               ? ""
                       : x->kind == EXPR_OR ? " OR "
                                            : " AND ",
                       terms[i].sql);
    }
    if (moves)
        found.sql = binder_format(j->b, x->kind == EXPR_OR ? "(%s)" : "%s", buf_string(&sql));
    buf_free(&sql);
    return found.is_safe ? found : unsafe;
}

/* The parser has bounded the depth. */
static struct verdict judge(struct judge *j, const struct expr *x)
{
    if (x->kind == EXPR_CONSTANT)
        return judge_constant(j, x->constant);
    if (x->kind == EXPR_COLUMN)
        return judge_field(j, x);
    struct verdict *args = binder_new(j->b, x->count + 1, sizeof *args);
    for (size_t i = 0; i < x->count; i++)
        if (!(args[i] = judge(j, x->args[i])).is_safe)
            return unsafe;
    if (x->kind == EXPR_AND || x->kind == EXPR_OR)
        return judge_connective(j, x, args);
    /* The parser adds this cast to a field that meets a time; the query runs in UTC. */
    if (x->kind == EXPR_CAST && x->type == TYPE_TIMESTAMPTZ && x->cast.precision < 0 &&
        is_moment(args[0].type))
        return args[0];
    if (x->kind == EXPR_CALL && x->count == 1)
        return judge_test(j, x, args[0]);
    return x->kind == EXPR_CALL && x->count == 2 ? judge_operator(j, x, args) : unsafe;
}

/* False if the text is no condition by itself. */
static bool weigh(struct flow *f, const struct query_shape *shape, struct conjunct *c)
{
    struct sql_error err;
    struct statement *s =
        records_parse_condition(arena_copy(binder_arena(f->binder), c->text), &err);
    const struct expr *x = s ? s->plan->left->condition : NULL;
    struct judge j = {f, f->binder, shape, s ? records_scan(s) : NULL, false};
    struct verdict v = x ? judge(&j, x) : unsafe;
    c->may_fail = !v.is_safe || v.type != TYPE_BOOLEAN;
    c->sql = c->may_fail ? NULL : v.sql;
    c->has_times = j.has_times;
    statement_free(s);
    return x != NULL;
}

struct conjunct *conjuncts_of(struct flow *f, const struct query_shape *shape, const char *filter,
                              size_t *count)
{
    struct conjunct *list = NULL;
    struct slice t = sql_token_after((struct slice){filter, 0});
    const char *first = t.data, *start = first, *end = first;
    int depth = 0, betweens = 0;
    bool is_sound = true;
    *count = 0;
    for (; t.size > 0; end = t.data + t.size, t = sql_token_after(t)) {
        depth += sql_token_is(t, "( [ case ") - sql_token_is(t, ") ] end ");
        is_sound &= depth > 0 || (depth == 0 && !sql_token_is(t, "or "));
        betweens += depth == 0 && sql_token_is(t, "between ");
        if (depth != 0 || !sql_token_is(t, "and "))
            continue;
        if (betweens > 0) {
            betweens--;
            continue;
        }
        APPEND(f->binder, list, *count)->text = slice_between(start, end);
        start = sql_token_after(t).data;
    }
    APPEND(f->binder, list, *count)->text = slice_between(start, MAX(start, end));
    is_sound &= depth == 0 && betweens == 0;
    for (size_t i = 0; is_sound && i < *count; i++)
        is_sound = weigh(f, shape, &list[i]);
    if (!is_sound) {
        *count = 1;
        list->text = slice_between(first, end);
        weigh(f, shape, list);
    }
    return list;
}
