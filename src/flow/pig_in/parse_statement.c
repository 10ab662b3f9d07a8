/* Parses the statements of a script. */
#include "flow/pig_in/syntax.h"

static void add_word(struct pig_parser *p, struct pig_words *words, const char *word)
{
    *APPEND(p->b, words->list, words->count) = word;
}

static void parse_names(struct pig_parser *p, struct pig_words *names)
{
    do
        add_word(p, names, pig_take(p, PIG_WORD, "a name"));
    while (pig_accept(p, ","));
}

static void parse_store(struct pig_parser *p, struct pig_statement *s)
{
    s->verb = PIG_STORE;
    pig_parse_input(p, s, false);
    pig_expect(p, "INTO");
    s->text = pig_take(p, PIG_STRING, "a path in quotes");
    if (pig_accept(p, "using"))
        s->function = pig_parse_function(p);
}

static struct pig_node *wrap(struct pig_parser *p, const char *operator_name, struct pig_node *x)
{
    struct pig_node *node = pig_node_new(p, PIG_OPERATOR, operator_name, x->at);
    pig_node_add(p, node, x);
    return node;
}

/* OTHERWISE takes the rows for which every condition is false; with ALL, false or null. */
static void parse_split(struct pig_parser *p, struct pig_statement *s)
{
    s->verb = PIG_SPLIT;
    pig_parse_input(p, s, false);
    pig_expect(p, "INTO");
    struct pig_node *any = pig_node_new(p, PIG_OPERATOR, "or", s->at);
    do {
        struct pig_statement *branch = pig_statement_new(p, PIG_FILTER);
        branch->alias = pig_take(p, PIG_WORD, "an alias");
        branch->input_count = 1;
        if (pig_accept(p, "otherwise")) {
            branch->node = wrap(p, "not", pig_accept(p, "all") ? wrap(p, "is true", any) : any);
        } else {
            pig_expect(p, "IF");
            branch->node = pig_parse_expression(p);
            pig_node_add(p, any, branch->node);
        }
        *APPEND(p->b, s->block, s->block_count) = branch;
    } while (pig_accept(p, ","));
    if (any->count == 0)
        refuse(p->b, s->at, "SPLIT needs a branch with IF");
}

/* What is in the parentheses of INPUT or OUTPUT. */
static struct pig_function *parse_channel(struct pig_parser *p, struct pig_function *command)
{
    struct pig_function *layout = NULL;
    do {
        if (!pig_accept(p, "stdin") && !pig_accept(p, "stdout")) {
            pig_take(p, PIG_STRING, "stdin, stdout or a path in quotes");
            command->obstacle = "a file in INPUT or OUTPUT";
        }
        if (pig_accept(p, "using")) {
            layout = binder_new(p->b, 1, sizeof *layout);
            *layout = pig_parse_function(p);
        }
    } while (pig_accept(p, ","));
    return layout;
}

static void parse_command_clauses(struct pig_parser *p, struct pig_function *command)
{
    while (pig_peek(p, 0)->kind == PIG_WORD) {
        bool is_input = pig_accept(p, "input"), is_output = !is_input && pig_accept(p, "output");
        if (!is_input && !is_output && !pig_accept(p, "ship") && !pig_accept(p, "cache") &&
            !pig_accept(p, "stderr"))
            pig_unexpected(p, "INPUT, OUTPUT, SHIP, CACHE, STDERR or ';'");
        pig_expect(p, "(");
        if (is_input || is_output)
            *(is_input ? &command->input : &command->output) = parse_channel(p, command);
        while (pig_peek(p, 0)->kind != PIG_END && !pig_sees(p, 0, ")"))
            add_word(p, &command->args, p->tokens[p->next++].text);
        pig_expect(p, ")");
    }
}

static void parse_define(struct pig_parser *p, struct pig_statement *s)
{
    s->verb = PIG_DEFINE;
    s->text = pig_take(p, PIG_WORD, "a name");
    if (!pig_accept(p, "(")) {
        s->function = pig_parse_function(p);
        if (s->function.command)
            parse_command_clauses(p, &s->function);
        return;
    }
    s->verb = PIG_MACRO;
    if (!pig_sees(p, 0, ")"))
        parse_names(p, &s->words);
    pig_expect(p, ")");
    pig_expect(p, "RETURNS");
    if (!pig_accept(p, "void"))
        parse_names(p, &s->results);
    s->body_start = pig_peek(p, 0)->at;
    if (pig_peek(p, 0)->is_value || pig_peek(p, 1)->is_value)
        refuse(p->b, s->at, "a macro cannot be defined in a parameter");
    pig_expect(p, "{");
    s->body_end = pig_peek(p, 0)->at;
    pig_expect(p, "}");
}

static void parse_expansion(struct pig_parser *p, struct pig_statement *s)
{
    s->verb = PIG_EXPAND;
    s->text = pig_take(p, PIG_WORD, "the name of a macro");
    pig_expect(p, "(");
    for (bool more = !pig_sees(p, 0, ")"); more; more = pig_accept(p, ",")) {
        const char *sign = pig_accept(p, "-") ? "-" : "";
        enum pig_token_kind kind = pig_peek(p, 0)->kind;
        bool is_word = kind == PIG_WORD || kind == PIG_NUMBER || kind == PIG_POSITION;
        const char *text = pig_take(p, is_word ? kind : PIG_STRING, "an alias, a number or text");
        add_word(p, &s->words,
                 binder_format(p->b, "%s%s", kind == PIG_POSITION ? "$" : sign, text));
    }
    pig_expect(p, ")");
}

static void parse_assignment(struct pig_parser *p, struct pig_statement *s)
{
    parse_names(p, &s->results);
    pig_expect(p, "=");
    s->alias = s->results.list[0];
    if (s->results.count == 1 && pig_parse_operator(p, s, false))
        return;
    if (s->results.count > 1 || (pig_peek(p, 0)->kind == PIG_WORD && pig_sees(p, 1, "(")))
        parse_expansion(p, s);
    else if (pig_accept(p, "store"))
        parse_store(p, s);
    else if (pig_sees(p, 0, "(") || pig_sees(p, 1, ";"))
        pig_parse_input(p, s, false);
    else
        pig_unexpected(p, "an operator, such as LOAD, FILTER or FOREACH");
}

static void parse_body(struct pig_parser *p, struct pig_statement *s)
{
    if (pig_peek(p, 0)->kind == PIG_COMMAND) {
        s->verb = PIG_GRUNT;
        s->text = pig_take(p, PIG_COMMAND, "a command");
        while (pig_peek(p, 0)->kind == PIG_STRING)
            add_word(p, &s->words, pig_take(p, PIG_STRING, "an argument"));
    } else if (pig_sees(p, 1, "=") || pig_sees(p, 1, ",")) {
        parse_assignment(p, s);
    } else if (pig_accept(p, "store")) {
        parse_store(p, s);
    } else if (pig_accept(p, "dump")) {
        s->verb = PIG_DUMP;
        pig_parse_input(p, s, false);
    } else if (pig_accept(p, "split")) {
        parse_split(p, s);
    } else if (pig_accept(p, "define")) {
        parse_define(p, s);
    } else if (pig_sees(p, 0, "import") || pig_sees(p, 0, "assert")) {
        pig_skip_foreign(p, s, pig_sees(p, 0, "import") ? "IMPORT" : "ASSERT");
    } else if (pig_accept(p, "=>") || !pig_sees(p, 1, "(")) {
        if (!pig_parse_operator(p, s, false))
            pig_unexpected(p, "a statement, such as A = LOAD 'file';");
    } else {
        parse_expansion(p, s);
    }
}

struct pig_statement *pig_parse_statement(struct pig_parser *p)
{
    while (pig_sees(p, 0, ";"))
        p->next++;
    if (pig_peek(p, 0)->kind == PIG_END)
        return NULL;
    struct pig_statement *s = pig_statement_new(p, PIG_ASSIGN);
    binder_mark(p->b, s->at);
    parse_body(p, s);
    if (!binder_error(p->b) && s->verb != PIG_DUMP && strcmp(p->tokens[p->next - 1].text, "}") != 0)
        pig_expect(p, ";");
    return binder_error(p->b) ? NULL : s;
}
