/* Parses expressions. IN, CASE and nested constants become the forms that Pig makes of them. */
#include "flow/pig_in/syntax.h"

#include <stdlib.h>
#include <strings.h>

enum {
    FARTHEST_POSITION = 1599, /* PostgreSQL's tables are no wider */
};

enum level {
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_COMPARISON,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_UNARY,
};

static const struct {
    const char *written, *meaning;
    enum level level;
} operators[] = {
    {"or", "or", LEVEL_OR},
    {"and", "and", LEVEL_AND},
    {"==", "=", LEVEL_COMPARISON},
    {"!=", "<>", LEVEL_COMPARISON},
    {"<", "<", LEVEL_COMPARISON},
    {"<=", "<=", LEVEL_COMPARISON},
    {">", ">", LEVEL_COMPARISON},
    {">=", ">=", LEVEL_COMPARISON},
    {"eq", "=", LEVEL_COMPARISON},
    {"neq", "<>", LEVEL_COMPARISON},
    {"lt", "<", LEVEL_COMPARISON},
    {"lte", "<=", LEVEL_COMPARISON},
    {"gt", ">", LEVEL_COMPARISON},
    {"gte", ">=", LEVEL_COMPARISON},
    {"matches", "matches", LEVEL_COMPARISON},
    {"+", "+", LEVEL_SUM},
    {"-", "-", LEVEL_SUM},
    {"*", "*", LEVEL_PRODUCT},
    {"/", "/", LEVEL_PRODUCT},
    {"%", "%", LEVEL_PRODUCT},
};

static const char *const type_names[] = {
    "bytearray", "boolean",  "int",   "long", "float", "double",    "biginteger", "bigdecimal",
    "chararray", "datetime", "tuple", "bag",  "map",   "bytearray", "null"};

const char *pig_type_name(enum pig_type type)
{
    return type_names[type];
}

/* Schemas */

/* PIG_NULL if that token names none. */
static enum pig_type type_ahead(const struct pig_parser *p, size_t ahead)
{
    for (enum pig_type type = PIG_BYTEARRAY; type <= PIG_MAP; type++)
        if (pig_sees(p, ahead, type_names[type]))
            return type;
    return PIG_NULL;
}

static struct pig_item parse_type(struct pig_parser *p);

static struct pig_item parse_field(struct pig_parser *p)
{
    if (pig_peek(p, 0)->kind != PIG_WORD || (type_ahead(p, 0) != PIG_NULL && !pig_sees(p, 1, ":")))
        return parse_type(p);
    const char *name = pig_take(p, PIG_WORD, "a name");
    struct pig_item field = pig_accept(p, ":") ? parse_type(p) : (struct pig_item){0};
    field.name = name;
    return field;
}

static void parse_members(struct pig_parser *p, struct pig_item *t, const char *closer)
{
    for (bool more = !pig_sees(p, 0, closer); more; more = pig_accept(p, ",")) {
        struct pig_item member = parse_field(p);
        if (t->count > FARTHEST_POSITION)
            refuse(p->b, pig_peek(p, 0)->at, "there are more than %d fields", FARTHEST_POSITION);
        *APPEND(p->b, t->members, t->count) = member;
    }
    pig_expect(p, closer);
}

static struct pig_item parse_type(struct pig_parser *p)
{
    static const char *const brackets[][2] = {{"(", ")"}, {"{", "}"}, {"[", "]"}};
    struct pig_item t = {.type = type_ahead(p, 0), .is_typed = true};
    p->next += t.type != PIG_NULL;
    for (size_t i = 0; t.type == PIG_NULL && i < COUNT_OF(brackets); i++)
        t.type = pig_sees(p, 0, brackets[i][0]) ? (enum pig_type)(PIG_TUPLE + i) : PIG_NULL;
    if (t.type == PIG_NULL) {
        pig_unexpected(p, "a type, such as int or chararray");
    } else if (t.type >= PIG_TUPLE && binder_descend(p->b)) {
        pig_expect(p, brackets[t.type - PIG_TUPLE][0]);
        parse_members(p, &t, brackets[t.type - PIG_TUPLE][1]);
        if (t.type == PIG_BAG && t.count == 1 && t.members[0].type == PIG_TUPLE) {
            t.count = t.members[0].count;
            t.members = t.members[0].members;
        }
        binder_ascend(p->b);
    }
    return t;
}

struct pig_item pig_parse_schema(struct pig_parser *p)
{
    struct pig_item schema = {.type = PIG_TUPLE};
    if (pig_accept(p, "("))
        parse_members(p, &schema, ")");
    else
        *APPEND(p->b, schema.members, schema.count) = parse_field(p);
    return schema;
}

/* Expressions */

struct pig_node *pig_node_new(struct pig_parser *p, enum pig_node_kind kind, const char *text,
                              size_t at)
{
    struct pig_node *node = binder_new(p->b, 1, sizeof *node);
    *node = (struct pig_node){.kind = kind, .text = text, .at = at};
    return node;
}

void pig_node_add(struct pig_parser *p, struct pig_node *node, struct pig_node *arg)
{
    *APPEND(p->b, node->args, node->count) = arg;
}

static struct pig_node *operation(struct pig_parser *p, const char *text, struct pig_node *x,
                                  struct pig_node *y, size_t at)
{
    struct pig_node *node = pig_node_new(p, PIG_OPERATOR, text, at);
    pig_node_add(p, node, x);
    if (y)
        pig_node_add(p, node, y);
    return node;
}

static struct pig_node *literal(struct pig_parser *p, enum pig_type type, const char *text,
                                size_t at)
{
    struct pig_node *node = pig_node_new(p, PIG_LITERAL, text, at);
    node->schema.type = type;
    return node;
}

static struct pig_node *parse_number(struct pig_parser *p, const char *sign, size_t at)
{
    static const char *const suffixes[] = {
        [PIG_LONG] = "l", [PIG_FLOAT] = "f", [PIG_BIGINTEGER] = "bi", [PIG_BIGDECIMAL] = "bd"};
    const char *text = pig_take(p, PIG_NUMBER, "a number");
    size_t size = strcspn(text, "lLfFbB");
    enum pig_type type = strpbrk(text, ".eE") ? PIG_DOUBLE : PIG_INT;
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        type = suffixes[i] && strcasecmp(suffixes[i], text + size) == 0 ? (enum pig_type)i : type;
    return literal(p, type, binder_format(p->b, "%s%.*s", sign, (int)size, text), at);
}

static struct pig_node *parse_reference(struct pig_parser *p)
{
    struct pig_node *node = pig_node_new(p, PIG_NAME, NULL, pig_peek(p, 0)->at);
    if (pig_peek(p, 0)->kind != PIG_POSITION) {
        node->text = pig_take(p, PIG_WORD, "a field or a value");
        return node;
    }
    node->kind = PIG_INDEX;
    node->index = strtoul(pig_take(p, PIG_POSITION, "a position"), NULL, 10);
    if (node->index > FARTHEST_POSITION)
        refuse(p->b, node->at, "positions end at $%d", FARTHEST_POSITION);
    return node;
}

const char *pig_parse_function_name(struct pig_parser *p)
{
    struct buf name = {0};
    do
        buf_format(&name, ".%s", pig_take(p, PIG_WORD, "the name of a function"));
    while (pig_accept(p, "."));
    const char *kept = binder_format(p->b, "%s", buf_string(&name) + 1);
    buf_free(&name);
    return kept;
}

static bool sees_call(const struct pig_parser *p)
{
    size_t i = 0;
    while (pig_peek(p, i)->kind == PIG_WORD && pig_sees(p, i + 1, "."))
        i += 2;
    return pig_peek(p, i)->kind == PIG_WORD && pig_sees(p, i + 1, "(");
}

static struct pig_node *parse_arguments(struct pig_parser *p, struct pig_node *call,
                                        const char *closer)
{
    for (bool more = !pig_sees(p, 0, closer); more; more = pig_accept(p, ",")) {
        struct pig_node *arg = pig_parse_fields(p);
        bool is_entry = *closer == ']' && arg->kind == PIG_LITERAL && pig_accept(p, "#");
        pig_node_add(p, call, arg);
        if (is_entry)
            pig_node_add(p, call, pig_parse_expression(p));
    }
    pig_expect(p, closer);
    return call;
}

static struct pig_node *parse_case(struct pig_parser *p, size_t at)
{
    struct pig_node *choice = pig_node_new(p, PIG_CHOICE, NULL, at);
    struct pig_node *subject = pig_sees(p, 0, "when") ? NULL : pig_parse_expression(p);
    pig_expect(p, "WHEN");
    do {
        struct pig_node *test = pig_parse_expression(p);
        pig_node_add(p, choice, subject ? operation(p, "=", subject, test, test->at) : test);
        pig_expect(p, "THEN");
        pig_node_add(p, choice, pig_parse_expression(p));
    } while (pig_accept(p, "when"));
    pig_node_add(p, choice,
                 pig_accept(p, "else") ? pig_parse_expression(p) : literal(p, PIG_NULL, "", at));
    pig_expect(p, "END");
    return choice;
}

/* After the parenthesis. */
static struct pig_node *parse_enclosed(struct pig_parser *p, size_t at)
{
    struct pig_node *tuple = pig_node_new(p, PIG_CALL, "TOTUPLE", at);
    parse_arguments(p, tuple, ")");
    return tuple->count == 1 && tuple->args[0]->kind != PIG_RANGE ? tuple->args[0] : tuple;
}

static struct pig_node *parse_primary(struct pig_parser *p)
{
    const struct pig_token *t = pig_peek(p, 0);
    if (t->kind == PIG_NUMBER)
        return parse_number(p, "", t->at);
    if (t->kind == PIG_STRING)
        return literal(p, PIG_CHARARRAY, pig_take(p, PIG_STRING, "text"), t->at);
    if (pig_accept(p, "null"))
        return literal(p, PIG_NULL, "", t->at);
    if (pig_accept(p, "true") || pig_accept(p, "false"))
        return literal(p, PIG_BOOLEAN, t->text, t->at);
    if (pig_accept(p, "case"))
        return parse_case(p, t->at);
    if (pig_accept(p, "("))
        return parse_enclosed(p, t->at);
    if (pig_accept(p, "{"))
        return parse_arguments(p, pig_node_new(p, PIG_CALL, "TOBAG", t->at), "}");
    if (pig_accept(p, "["))
        return parse_arguments(p, pig_node_new(p, PIG_CALL, "TOMAP", t->at), "]");
    if (!sees_call(p))
        return parse_reference(p);
    struct pig_node *call = pig_node_new(p, PIG_CALL, pig_parse_function_name(p), t->at);
    pig_expect(p, "(");
    return parse_arguments(p, call, ")");
}

static struct pig_node *parse_postfix(struct pig_parser *p)
{
    struct pig_node *x = parse_primary(p);
    while (x->kind != PIG_LITERAL && (pig_sees(p, 0, ".") || pig_sees(p, 0, "#"))) {
        struct pig_node *outer = pig_node_new(p, PIG_PROJECT, NULL, x->at);
        pig_node_add(p, outer, x);
        if (pig_accept(p, "#")) {
            outer->kind = PIG_LOOKUP;
            outer->text = pig_take(p, PIG_STRING, "a key in quotes");
        } else if (pig_accept(p, ".") && pig_accept(p, "(")) {
            do
                pig_node_add(p, outer, parse_reference(p));
            while (pig_accept(p, ","));
            pig_expect(p, ")");
        } else {
            pig_node_add(p, outer, parse_reference(p));
        }
        x = outer;
    }
    return x;
}

static struct pig_node *parse_level(struct pig_parser *p, enum level level);

/* Each way into a nested expression leads through here. */
static struct pig_node *parse_deeper(struct pig_parser *p, enum level level)
{
    binder_mark(p->b, pig_peek(p, 0)->at);
    if (!binder_descend(p->b))
        return literal(p, PIG_NULL, "", 0);
    struct pig_node *x = parse_level(p, level);
    if (level == LEVEL_OR && pig_accept(p, "?")) {
        x = operation(p, NULL, x, pig_parse_expression(p), x->at);
        x->kind = PIG_CHOICE;
        pig_expect(p, ":");
        pig_node_add(p, x, pig_parse_expression(p));
    }
    binder_ascend(p->b);
    return x;
}

static struct pig_node *parse_unary(struct pig_parser *p)
{
    size_t at = pig_peek(p, 0)->at;
    if (pig_accept(p, "-"))
        return pig_peek(p, 0)->kind == PIG_NUMBER
                   ? parse_number(p, "-", at)
                   : operation(p, "-", parse_deeper(p, LEVEL_UNARY), NULL, at);
    if (!pig_sees(p, 0, "(") || type_ahead(p, 1) == PIG_NULL)
        return parse_postfix(p);
    struct pig_node *cast = pig_node_new(p, PIG_CAST, NULL, at);
    pig_expect(p, "(");
    cast->schema = parse_type(p);
    pig_expect(p, ")");
    pig_node_add(p, cast, parse_deeper(p, LEVEL_UNARY));
    return cast;
}

/* IS NULL and IN, if one follows. */
static struct pig_node *parse_test(struct pig_parser *p, struct pig_node *x)
{
    size_t at = pig_peek(p, 0)->at;
    if (pig_accept(p, "is")) {
        const char *test = pig_accept(p, "not") ? "is not null" : "is null";
        pig_expect(p, "NULL");
        return operation(p, test, x, NULL, at);
    }
    if (pig_sees(p, 0, "="))
        refuse(p->b, at, "Pig compares with ==, not with =");
    if (!pig_accept(p, "in"))
        return x;
    struct pig_node *any = pig_node_new(p, PIG_OPERATOR, "or", at);
    pig_expect(p, "(");
    do
        pig_node_add(p, any, operation(p, "=", x, pig_parse_expression(p), at));
    while (pig_accept(p, ","));
    pig_expect(p, ")");
    return any;
}

static const char *take_operator(struct pig_parser *p, enum level level)
{
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (operators[i].level == level && pig_accept(p, operators[i].written))
            return operators[i].meaning;
    return NULL;
}

static struct pig_node *parse_level(struct pig_parser *p, enum level level)
{
    size_t at = pig_peek(p, 0)->at;
    if (level == LEVEL_UNARY)
        return parse_unary(p);
    if (level == LEVEL_COMPARISON && pig_accept(p, "not"))
        return operation(p, "not", parse_deeper(p, level), NULL, at);
    struct pig_node *first = parse_level(p, level + 1), *x = first;
    for (const char *text; at = pig_peek(p, 0)->at, (text = take_operator(p, level));) {
        struct pig_node *y = parse_level(p, level + 1);
        if (level <= LEVEL_AND && x != first)
            pig_node_add(p, x, y);
        else
            x = operation(p, text, x, y, at);
    }
    return level == LEVEL_COMPARISON ? parse_test(p, x) : x;
}

struct pig_node *pig_parse_expression(struct pig_parser *p)
{
    return parse_deeper(p, LEVEL_OR);
}

static bool sees_end_of_range(const struct pig_parser *p)
{
    static const char *const keywords[] = {"as",    "asc",   "desc", "parallel", "using", "dense",
                                           "inner", "outer", "left", "right",    "full"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (pig_sees(p, 0, keywords[i]))
            return false;
    return pig_peek(p, 0)->kind == PIG_WORD || pig_peek(p, 0)->kind == PIG_POSITION;
}

struct pig_node *pig_parse_fields(struct pig_parser *p)
{
    if (!pig_sees(p, 0, "*") && !pig_sees(p, 0, "..") && !pig_sees(p, 1, ".."))
        return pig_parse_expression(p);
    if (pig_sees(p, 0, "("))
        return pig_parse_expression(p);
    struct pig_node *range = pig_node_new(p, PIG_RANGE, NULL, pig_peek(p, 0)->at);
    bool is_all = pig_accept(p, "*");
    pig_node_add(p, range, is_all || pig_sees(p, 0, "..") ? NULL : parse_reference(p));
    pig_node_add(p, range,
                 !is_all && pig_accept(p, "..") && sees_end_of_range(p) ? parse_reference(p)
                                                                        : NULL);
    return range;
}
