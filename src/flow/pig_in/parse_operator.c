/* Parses the operators that make a relation, or a bag in the block of a FOREACH. */
#include "flow/pig_in/syntax.h"

struct pig_statement *pig_statement_new(struct pig_parser *p, enum pig_verb verb)
{
    struct pig_statement *s = binder_new(p->b, 1, sizeof *s);
    *s = (struct pig_statement){.verb = verb, .at = pig_peek(p, 0)->at};
    return s;
}

void pig_parse_input(struct pig_parser *p, struct pig_statement *s, bool is_nested)
{
    struct pig_input input = {.at = pig_peek(p, 0)->at};
    if (is_nested) {
        input.bag = pig_parse_expression(p);
    } else if (pig_accept(p, "(")) {
        input.inner = pig_statement_new(p, PIG_ASSIGN);
        if (!pig_parse_operator(p, input.inner, false))
            pig_unexpected(p, "an operator, such as FILTER");
        pig_expect(p, ")");
    } else {
        input.alias = pig_accept(p, "@") ? "@" : pig_take(p, PIG_WORD, "an alias");
    }
    *APPEND(p->b, s->inputs, s->input_count) = input;
}

struct pig_function pig_parse_function(struct pig_parser *p)
{
    struct pig_function function = {.at = pig_peek(p, 0)->at};
    if (pig_peek(p, 0)->kind == PIG_BACKTICKS) {
        function.command = pig_take(p, PIG_BACKTICKS, "a command");
        return function;
    }
    function.name = pig_parse_function_name(p);
    if (!pig_accept(p, "("))
        return function;
    for (bool more = !pig_sees(p, 0, ")"); more; more = pig_accept(p, ","))
        *APPEND(p->b, function.args.list, function.args.count) =
            pig_take(p, PIG_STRING, "an argument in quotes");
    pig_expect(p, ")");
    return function;
}

void pig_skip_foreign(struct pig_parser *p, struct pig_statement *s, const char *keyword)
{
    s->verb = PIG_FOREIGN;
    s->text = keyword;
    for (size_t depth = 0; pig_peek(p, 0)->kind != PIG_END; p->next++) {
        if (depth == 0 && (pig_sees(p, 0, ";") || pig_sees(p, 0, ")")))
            return;
        depth += pig_sees(p, 0, "(");
        depth -= pig_sees(p, 0, ")");
    }
}

#define PARSER(name)                                                                               \
    static void name(struct pig_parser *p, struct pig_statement *s,                                \
                     __attribute__((unused)) bool is_nested)

static void parse_as(struct pig_parser *p, struct pig_statement *s)
{
    if (pig_accept(p, "as"))
        s->schema = pig_parse_schema(p);
}

PARSER(parse_load)
{
    s->text = pig_take(p, PIG_STRING, "a path in quotes");
    if (pig_accept(p, "using"))
        s->function = pig_parse_function(p);
    parse_as(p, s);
}

PARSER(parse_stream)
{
    pig_parse_input(p, s, is_nested);
    pig_expect(p, "THROUGH");
    s->function = pig_parse_function(p);
    parse_as(p, s);
}

PARSER(parse_filter)
{
    pig_parse_input(p, s, is_nested);
    pig_expect(p, "BY");
    s->node = pig_parse_expression(p);
}

PARSER(parse_counted)
{
    if (is_nested && pig_sees(p, 1, "(")) {
        struct pig_input *input = APPEND(p->b, s->inputs, s->input_count);
        input->at = pig_peek(p, 0)->at;
        input->bag = pig_node_new(p, PIG_NAME, pig_take(p, PIG_WORD, "a bag"), input->at);
    } else {
        pig_parse_input(p, s, is_nested);
    }
    s->node = pig_parse_expression(p);
}

static void parse_generate(struct pig_parser *p, struct pig_statement *s)
{
    pig_expect(p, "GENERATE");
    do {
        struct pig_term term = {.is_flattened = pig_accept(p, "flatten")};
        if (term.is_flattened)
            pig_expect(p, "(");
        term.node = term.is_flattened ? pig_parse_expression(p) : pig_parse_fields(p);
        if (term.is_flattened)
            pig_expect(p, ")");
        if (pig_accept(p, "as"))
            term.schema = pig_parse_schema(p);
        *APPEND(p->b, s->terms, s->term_count) = term;
    } while (pig_accept(p, ","));
}

PARSER(parse_foreach)
{
    pig_parse_input(p, s, is_nested);
    if (!pig_accept(p, "{")) {
        parse_generate(p, s);
        return;
    }
    while (pig_sees(p, 1, "=")) {
        struct pig_statement *inner = pig_statement_new(p, PIG_ASSIGN);
        inner->alias = pig_take(p, PIG_WORD, "an alias");
        pig_expect(p, "=");
        if (!pig_parse_operator(p, inner, true))
            inner->node = pig_parse_expression(p);
        pig_expect(p, ";");
        *APPEND(p->b, s->block, s->block_count) = inner;
    }
    parse_generate(p, s);
    pig_accept(p, ";");
    pig_expect(p, "}");
}

/* Several keys look like a tuple, but TOTUPLE(a, b) is one key. */
static void parse_keys(struct pig_parser *p, struct pig_input *input)
{
    pig_expect(p, "BY");
    size_t at = pig_peek(p, 0)->at;
    bool is_enclosed = pig_sees(p, 0, "(");
    struct pig_node *key = pig_parse_fields(p);
    bool is_list = is_enclosed && key->kind == PIG_CALL && key->at == at &&
                   strcmp(key->text, "TOTUPLE") == 0 && key->count > 0;
    for (size_t i = 0; i < (is_list ? key->count : 1); i++)
        APPEND(p->b, input->keys, input->key_count)->node = is_list ? key->args[i] : key;
}

PARSER(parse_group)
{
    do {
        pig_parse_input(p, s, is_nested);
        struct pig_input *input = &s->inputs[s->input_count - 1];
        if (pig_sees(p, 0, "any")) {
            pig_skip_foreign(p, s, "GROUP ... ANY");
            return;
        }
        if (!pig_accept(p, "all"))
            parse_keys(p, input);
        input->is_inner = !pig_accept(p, "outer") && pig_accept(p, "inner");
    } while (pig_accept(p, ","));
}

PARSER(parse_join)
{
    static const char *const sides[] = {
        [JOIN_LEFT] = "left", [JOIN_RIGHT] = "right", [JOIN_FULL] = "full"};
    do {
        pig_parse_input(p, s, is_nested);
        parse_keys(p, &s->inputs[s->input_count - 1]);
        for (enum join_kind k = JOIN_LEFT; s->input_count == 1 && k <= JOIN_FULL; k++)
            s->join = pig_accept(p, sides[k]) ? k : s->join;
        if (s->input_count == 1 && s->join != JOIN_INNER)
            pig_accept(p, "outer");
    } while (pig_accept(p, ","));
    if (s->input_count < 2)
        pig_expect(p, ",");
    if (s->input_count > 2 && s->join != JOIN_INNER)
        refuse(p->b, s->inputs[2].at, "an outer join has two inputs; join this one afterwards");
}

PARSER(parse_several)
{
    s->is_on_schema = s->verb == PIG_UNION && pig_accept(p, "onschema");
    do
        pig_parse_input(p, s, is_nested);
    while (pig_accept(p, ","));
}

static void parse_sort_keys(struct pig_parser *p, struct pig_statement *s)
{
    do {
        bool is_enclosed = pig_accept(p, "(");
        struct pig_term key = {.node = pig_parse_fields(p)};
        key.is_descending = !pig_accept(p, "asc") && pig_accept(p, "desc");
        if (is_enclosed)
            pig_expect(p, ")");
        *APPEND(p->b, s->terms, s->term_count) = key;
    } while (pig_accept(p, ","));
}

PARSER(parse_order)
{
    pig_parse_input(p, s, is_nested);
    pig_expect(p, "BY");
    parse_sort_keys(p, s);
    if (pig_sees(p, 0, "using"))
        pig_skip_foreign(p, s, "ORDER ... USING");
}

PARSER(parse_rank)
{
    pig_parse_input(p, s, is_nested);
    if (pig_accept(p, "by"))
        parse_sort_keys(p, s);
    s->is_dense = pig_accept(p, "dense");
}

static const struct {
    const char *keyword;
    void (*parse)(struct pig_parser *p, struct pig_statement *s, bool is_nested);
    enum pig_verb verb;
    bool nests;
} grammar[] = {
    {"LOAD", parse_load, PIG_LOAD, false},
    {"FILTER", parse_filter, PIG_FILTER, true},
    {"FOREACH", parse_foreach, PIG_FOREACH, true},
    {"GROUP", parse_group, PIG_GROUP, false},
    {"COGROUP", parse_group, PIG_GROUP, false},
    {"JOIN", parse_join, PIG_JOIN, false},
    {"CROSS", parse_several, PIG_CROSS, true},
    {"UNION", parse_several, PIG_UNION, false},
    {"ORDER", parse_order, PIG_ORDER, true},
    {"LIMIT", parse_counted, PIG_LIMIT, true},
    {"DISTINCT", pig_parse_input, PIG_DISTINCT, true},
    {"RANK", parse_rank, PIG_RANK, false},
    {"SAMPLE", parse_counted, PIG_SAMPLE, false},
    {"STREAM", parse_stream, PIG_STREAM, false},
    {"CUBE", pig_parse_input, PIG_FOREIGN, false},
    {"MAPREDUCE", NULL, PIG_FOREIGN, false},
    {"NATIVE", NULL, PIG_FOREIGN, false},
};

/* How the work is done, which does not change its result. */
static void parse_hints(struct pig_parser *p, struct pig_statement *s)
{
    if ((s->verb == PIG_JOIN || s->verb == PIG_GROUP) && pig_accept(p, "using"))
        s->strategy = pig_take(p, PIG_STRING, "a strategy in quotes, such as 'replicated'");
    if (pig_sees(p, 0, "partition"))
        pig_skip_foreign(p, s, "PARTITION BY");
    if (pig_accept(p, "parallel"))
        s->parallel = pig_take(p, PIG_NUMBER, "a number");
}

bool pig_parse_operator(struct pig_parser *p, struct pig_statement *s, bool is_nested)
{
    size_t i = 0;
    while (i < COUNT_OF(grammar) && !pig_sees(p, 0, grammar[i].keyword))
        i++;
    if (i == COUNT_OF(grammar) || (is_nested && !grammar[i].nests) || !binder_descend(p->b))
        return false;
    p->next++;
    s->verb = grammar[i].verb;
    if (grammar[i].parse)
        grammar[i].parse(p, s, is_nested);
    if (grammar[i].verb == PIG_FOREIGN)
        pig_skip_foreign(p, s, grammar[i].keyword);
    parse_hints(p, s);
    binder_ascend(p->b);
    return true;
}
