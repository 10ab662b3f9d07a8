/* Carries out the dictionary's templates, which docs/flow-kettle-output.md describes:
 *
 *   term := $1 | 12 | 'text' | {SQL} | NAME(term, ..., option=term, ...) [AS Type]
 *   test := $1 FUNCTION [term]
 *
 * A NAME in capitals is a calculation, and any other a step for strings. */
#include "flow/kettle_out/writer.h"

#include <ctype.h>
#include <stdlib.h>

struct expansion {
    struct kout *w;
    struct kout_rows *rows;
    const struct kout_call *call;
    const char *rest;
};

/* What is known of the outermost term. */
struct goal {
    struct declared_type type;
    const char *wish;
};

/* A NAME with what follows it. */
struct invocation {
    const char *name;
    struct expr *operands[3];
    size_t count;
    struct traits options;
    const char *kind;
};

struct kout_call kout_prepare(struct kout *w, struct kout_rows *rows, const char *name,
                              struct expr *const *args, size_t count, size_t at)
{
    struct kout_call call = {
        .template = dictionary_template(w->flow, "kettle", RULE_WRITE, name, args, count, at),
        .name = name,
        .args = binder_new(w->b, count + 1, sizeof(struct expr *)),
        .count = count,
        .at = at,
    };
    for (size_t i = 0; i < count; i++)
        call.args[i] = args[i]->kind == EXPR_CONSTANT
                           ? args[i]
                           : kout_expr_of(w, kout_compute(w, rows, args[i], NULL));
    return call;
}

bool kout_is_test(const char *template)
{
    return template && strncmp(template, "$1 ", 3) == 0;
}

static struct expr *misread(struct expansion *e)
{
    return refuse(e->w->b, e->call->at, "the dictionary's template %s for %s is wrong at '%s'",
                  e->call->template, e->call->name, e->rest);
}

static bool takes(struct expansion *e, const char *word)
{
    e->rest += strspn(e->rest, " ");
    bool is_there = strncmp(e->rest, word, strlen(word)) == 0;
    e->rest += is_there ? strlen(word) : 0;
    return is_there;
}

static size_t word_size(const char *text)
{
    size_t size = 0;
    while (isalnum((unsigned char)text[size]) || text[size] == '_')
        size++;
    return size;
}

static const char *take_word(struct expansion *e)
{
    e->rest += strspn(e->rest, " ");
    size_t size = word_size(e->rest);
    e->rest += size;
    return binder_format(e->w->b, "%.*s", (int)size, e->rest - size);
}

/* Up to one of `ends` that is not in quotes. */
static struct expr *take_sql(struct expansion *e, const char *ends)
{
    size_t size = 0;
    for (bool is_quoted = false; e->rest[size] && (is_quoted || !strchr(ends, e->rest[size]));)
        is_quoted ^= e->rest[size++] == '\'';
    const char *sql = binder_format(e->w->b, "%.*s", (int)size, e->rest);
    e->rest += size;
    return expr_template(e->w->b, sql, e->call->args, e->call->count, NULL, e->call->at);
}

static struct expr *unfit(struct expansion *e)
{
    return refuse(e->w->b, e->call->at,
                  "%s cannot be translated to Kettle with these arguments; use plain constants, or "
                  "add a rule with --dictionary",
                  e->call->name);
}

static struct expr *take_term(struct expansion *e, const struct goal *goal);

static void take_argument(struct expansion *e, struct invocation *v)
{
    e->rest += strspn(e->rest, " ");
    const char *option = e->rest[word_size(e->rest)] == '=' ? take_word(e) : NULL;
    e->rest += option != NULL;
    struct expr *x = take_term(e, NULL);
    if (option && x->kind != EXPR_CONSTANT)
        unfit(e);
    else if (option)
        trait_set(e->w->flow, &v->options, option, kout_text(e->w, x->constant));
    else if (v->count < COUNT_OF(v->operands))
        v->operands[v->count++] = x;
    else
        misread(e);
}

static const char *operand_name(struct expansion *e, struct expr *x)
{
    return kout_use(e->w, kout_compute(e->w, e->rows, x, NULL));
}

static struct expr *run_step(struct expansion *e, const struct invocation *v, const char *wish)
{
    struct kout *w = e->w;
    const char *from = operand_name(e, v->operands[0]);
    struct kout_field to = *kout_add(w, e->rows, wish, declared_plain(TYPE_TEXT));
    struct xml_writer *xml =
        kout_then(w, e->rows, v->name, binder_format(w->b, "%s of %s", e->call->name, from));
    xml_open(xml, "fields", NULL);
    xml_open(xml, "field", NULL);
    KOUT_PUT(xml, "in_stream_name", from, "out_stream_name", to.name);
    for (const struct trait *t = v->options.list; t && t < v->options.list + v->options.count; t++)
        xml_put(xml, t->name, kettle_literal(w->flow, t->value, e->call->at));
    xml_close(xml, "field");
    xml_close(xml, "fields");
    return kout_expr_of(w, to);
}

static const char *option_of(const struct invocation *v, const char *name)
{
    const char *text = trait(&v->options, name);
    return text && *text ? text : NULL;
}

static struct expr *run_calculation(struct expansion *e, const struct invocation *v,
                                    const struct goal *goal)
{
    struct kout *w = e->w;
    const struct expr *second = v->operands[1];
    if (strncmp(v->name, "ADD_", strlen("ADD_")) == 0 && second &&
        second->constant.type == TYPE_INTEGER && second->constant.integer == 0)
        return v->operands[0]; /* no days, say */

    struct declared_type from = expr_declared(v->operands[0]), type = goal ? goal->type : from;
    if (v->kind && !dictionary_read_type(w->flow->dictionary, "kettle", v->kind, &type))
        return misread(e);
    if (v->kind && type.type == TYPE_DATE)
        type = declared_plain(TYPE_TIMESTAMP);
    struct kout_calculation line = {.operation = v->name,
                                    .kind = v->kind,
                                    .mask = option_of(v, "conversion_mask"),
                                    .decimal = option_of(v, "decimal_symbol"),
                                    .group = option_of(v, "grouping_symbol"),
                                    .currency = option_of(v, "currency_symbol")};
    bool is_filled = type.type != TYPE_TEXT;
    for (size_t i = 0; i < v->count; i++) {
        struct kout_field operand = kout_compute(w, e->rows, v->operands[i], NULL);
        line.operands[i] = kout_use(w, operand);
        is_filled = (is_filled || strcmp(v->name, "NVL") == 0) && operand.is_filled;
        if (i == 0 && type.type == TYPE_TEXT && !trait(&v->options, "conversion_mask"))
            line.mask = kout_mask(w, operand);
    }
    struct kout_field field = kout_calculate(w, e->rows, line, type, goal ? goal->wish : NULL);
    e->rows->fields[e->rows->count - 1].is_filled = is_filled;
    return kout_expr_of(w, field);
}

static struct expr *take_invocation(struct expansion *e, const struct goal *goal)
{
    struct invocation v = {.name = take_word(e)};
    if (!takes(e, "("))
        return misread(e);
    do
        take_argument(e, &v);
    while (takes(e, ",") && !flow_failed(e->w->flow));
    if (!takes(e, ")") || v.count == 0 || flow_failed(e->w->flow))
        return misread(e);
    if (takes(e, "AS "))
        v.kind = take_word(e);
    if (islower((unsigned char)v.name[1]))
        return run_step(e, &v, goal ? goal->wish : NULL);
    return run_calculation(e, &v, goal);
}

static struct expr *take_term(struct expansion *e, const struct goal *goal)
{
    if (takes(e, "$")) {
        size_t n = strtoul(take_word(e), NULL, 10);
        return n >= 1 && n <= e->call->count ? e->call->args[n - 1] : misread(e);
    }
    if (takes(e, "{")) {
        struct expr *x = take_sql(e, "}");
        if (!takes(e, "}"))
            return misread(e);
        return !goal && x->kind == EXPR_CONSTANT && value_is_null(x->constant) ? unfit(e) : x;
    }
    if (!isalpha((unsigned char)*e->rest))
        return take_sql(e, ",)");
    if (!binder_descend(e->w->b))
        return misread(e);
    struct expr *x = take_invocation(e, goal);
    binder_ascend(e->w->b);
    return x;
}

struct expr *kout_expand(struct kout *w, struct kout_rows *rows, const struct kout_call *call,
                         struct declared_type type, const char *wish)
{
    if (!call->template || flow_failed(w->flow))
        return expr_null(w->b, type, call->at);
    struct expansion e = {w, rows, call, call->template};
    struct expr *x = take_term(&e, &(struct goal){type, wish});
    return *e.rest ? misread(&e) : x;
}

const char *kout_expand_test(struct kout *w, struct kout_rows *rows, const struct kout_call *call,
                             struct expr **right)
{
    struct expansion e = {w, rows, call, call->template + strlen("$1 ")};
    size_t size = strspn(e.rest, "ABCDEFGHIJKLMNOPQRSTUVWXYZ<>= ");
    struct slice function = mask_trimmed((struct slice){e.rest, size}, MASK_TRIM_RIGHT);
    e.rest += size;
    *right = *e.rest ? take_term(&e, NULL) : NULL;
    if (*e.rest || call->count == 0)
        misread(&e);
    return arena_copy(binder_arena(w->b), function);
}
