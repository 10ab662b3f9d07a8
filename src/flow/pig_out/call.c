/* Calls and casts, by the rules of the dictionary. */
#include "flow/pig_out/writer.h"

enum {
    WIDEST_SCALE = 1000 /* that is kept track of */
};

/* Each between commas: functions that never give NULL, and those that do only if they get one. */
static const char never_null[] = ",is null,is not null,is false,is distinct from,";
static const char keeps_values[] = ",=,<>,<,<=,>,>=,not,~~,!~~,+,-,*,||,abs,round,extract,substr,"
                                   "substring,upper,lower,length,rpad,";

static bool is_among(struct pig_writer *w, const char *names, const char *name)
{
    return strstr(names, binder_format(w->binder, ",%s,", name)) != NULL;
}

static bool is_whole_constant(const struct expr *x)
{
    return x->kind == EXPR_CONSTANT && x->constant.type == TYPE_INTEGER;
}

/* What stands for any value of its type, when a rule is sought. */
static struct expr *stand_in(struct pig_writer *w, struct declared_type type, size_t at)
{
    return expr_column(w->binder, column_declare(w->binder, "value", type), at);
}

struct pig_term pig_rule(struct pig_writer *w, const char *name, struct expr *const *args,
                         const struct pig_term *terms, size_t count, size_t at)
{
    /* A rule for a constant count or position need not mind those below 0. */
    struct expr **shown = binder_new(w->binder, count + 1, sizeof(struct expr *));
    for (size_t i = 0; i < count; i++)
        shown[i] = is_whole_constant(args[i]) && args[i]->constant.integer < 0
                       ? stand_in(w, expr_declared(args[i]), at)
                       : args[i];
    const char *template =
        dictionary_template(w->flow, PIG_ENGINE, RULE_WRITE, name, shown, count, at);
    return pig_expand(w, template ? template : "null", terms, count);
}

static struct pig_term scalar(struct pig_writer *w, const struct pig_rows *rows,
                              const struct expr *x)
{
    const char *name = arena_copy(binder_arena(w->binder), value_bytes(x->args[0]->constant));
    struct pig_rows *source = map_find(&w->steps, ADDRESS_KEY(flow_find(w->flow, name)));
    /* A field would hide a relation of its name. */
    for (size_t i = 0; i < rows->field_count && !flow_failed(w->flow);)
        if (strcmp(pig_short_name(rows->fields[i++]), source->alias) == 0) {
            pig_generate(w, source, NULL);
            i = 0;
        }
    struct pig_term term = pig_term(
        binder_format(w->binder, "%s.%s", source->alias, source->terms[0].text), LEVEL_ATOM);
    term.scale = source->terms[0].scale;
    term.shape = source->terms[0].shape;
    return term;
}

static int scale_of(struct pig_writer *w, const struct expr *x, const struct pig_term *terms)
{
    const char *name = x->function->name;
    if (x->type != TYPE_NUMERIC)
        return x->type == TYPE_INTEGER ? 0 : UNKNOWN_SCALE;
    if (is_among(w, ",round,trunc,floor,ceil,ceiling,sign,", name))
        return x->count == 1 ? 0
               : is_whole_constant(x->args[1])
                   ? (int)MIN(MAX(x->args[1]->constant.integer, 0), WIDEST_SCALE)
                   : UNKNOWN_SCALE;
    if (strcmp(name, "extract") == 0)
        return strstr(terms[0].text, "second") || strstr(terms[0].text, "epoch") ? 6 : 0;
    if (!is_among(w, ",+,-,*,abs,nullif,greatest,least,", name))
        return UNKNOWN_SCALE;
    int scale = 0;
    for (size_t i = 0; i < x->count; i++)
        scale = pig_wider_scale(scale, terms[i].scale);
    if (*name == '*' && scale != UNKNOWN_SCALE)
        scale = terms[0].scale + terms[1].scale;
    return scale > WIDEST_SCALE ? UNKNOWN_SCALE : scale;
}

static bool is_zero(const struct expr *x)
{
    return x->kind == EXPR_CONSTANT && !value_is_null(x->constant) && x->constant.size == 0 &&
           x->constant.integer == 0;
}

/* Pig itself gives null for a quotient by 0, though it fails on a remainder. */
static struct expr *divisor(struct pig_writer *w, const struct expr *quotient)
{
    struct expr *x = quotient->args[1];
    if (pig_is_call(x, "nullif") && is_zero(x->args[1]))
        return x->args[0];
    if (x->kind != EXPR_CONSTANT || is_zero(x))
        flow_remark(w->flow, quotient->at, "Pig gives null for a division by zero, not an error");
    return x;
}

static struct pig_term argument(struct pig_writer *w, const struct pig_rows *rows,
                                const struct expr *call, size_t index)
{
    const struct expr *x = call->args[index];
    const char *pattern = pig_pattern(w, call, index);
    if (pattern)
        return pig_constant(w, value_over(TYPE_TEXT, slice_of(pattern)), expr_declared(x), x->at);
    if (x->kind == EXPR_CONSTANT && strchr("+-", call->function->name[0]))
        return pig_constant(w, x->constant, expr_declared(x), x->at);
    return pig_expression(w, rows, index == 1 && pig_is_call(call, "/") ? divisor(w, call) : x);
}

/* Functions of any number of arguments that the dictionary has for two. */
static struct pig_term pairwise(struct pig_writer *w, const struct expr *x,
                                const struct pig_term *terms)
{
    struct expr *any = stand_in(w, expr_declared(x), x->at);
    struct pig_term term = terms[0];
    for (size_t i = 1; i < x->count; i++)
        term = pig_rule(w, x->function->name, (struct expr *[]){any, any}, TERMS(term, terms[i]),
                        x->at);
    return term;
}

/* concat() and concat_ws() pass over NULL. Each part begins with the separator, and the first of
 * those is cut off. */
static struct pig_term concatenation(struct pig_writer *w, const struct expr *x,
                                     struct pig_term *terms, bool has_separator)
{
    for (size_t i = has_separator; i < x->count; i++) {
        struct pig_term part = pig_cast(w, x->args[i], terms[i], declared_plain(TYPE_TEXT));
        if (x->args[i]->type == TYPE_BOOLEAN)
            part = pig_expand(w, "($1 ? 't' : 'f')", &terms[i], 1);
        if (has_separator)
            part = pig_expand(w, "CONCAT($*)", TERMS(terms[0], part));
        terms[i] = terms[i].never_null
                       ? part
                       : pig_expand(w, "($1 IS NULL ? '' : $2)", TERMS(terms[i], part));
    }
    size_t count = x->count - has_separator;
    struct pig_term all =
        pig_expand(w, count > 1 ? "CONCAT($*)" : "$1", terms + has_separator, count);
    if (!has_separator)
        return all;
    return pig_expand(w, "(SIZE($2) < SIZE($1) ? '' : SUBSTRING($2, (int)SIZE($1), 2147483647))",
                      TERMS(terms[0], all));
}

struct pig_term pig_call(struct pig_writer *w, const struct pig_rows *rows, const struct expr *x)
{
    if (x->function == &pig_scalar)
        return scalar(w, rows, x);
    const char *name = x->function->name;
    struct pig_term *terms = binder_new(w->binder, x->count + 1, sizeof *terms), term;
    bool has_values = is_among(w, keeps_values, name);
    for (size_t i = 0; i < x->count; i++) {
        terms[i] = argument(w, rows, x, i);
        has_values &= terms[i].never_null;
    }
    int scale = scale_of(w, x, terms);
    bool has_rule = dictionary_find(w->flow->dictionary, PIG_ENGINE, RULE_WRITE, name, x->args,
                                    x->count) != NULL;
    if (!has_rule && is_among(w, ",greatest,least,", name))
        term = pairwise(w, x, terms);
    else if (!has_rule && is_among(w, ",concat,concat_ws,", name) && x->count > (name[6] != '\0'))
        term = concatenation(w, x, terms, name[6] != '\0');
    else
        term = pig_rule(w, name, x->args, terms, x->count, x->at);
    term.never_null = has_values || is_among(w, never_null, name);
    term.scale = scale;
    w->has_moments |=
        x->type == TYPE_DATE || x->type == TYPE_TIMESTAMP || x->type == TYPE_TIMESTAMPTZ;
    return term;
}

/* What a type's modifiers do to a value that has that type already. */
static struct pig_term fit(struct pig_writer *w, struct pig_term term, struct declared_type from,
                           struct declared_type to, size_t at)
{
    const char *name = NULL;
    int size = to.precision;
    if (to.type == TYPE_NUMERIC && to.precision >= 0) {
        if (term.scale != UNKNOWN_SCALE && term.scale <= to.scale)
            return term.scale == to.scale ? term : pig_key(w, term, to.scale);
        name = "round";
        size = to.scale;
    } else if (to.type == TYPE_TEXT && to.precision >= 0 &&
               (from.type != TYPE_TEXT || from.precision < 0 || from.precision > size)) {
        name = "left";
    } else if (to.type > TYPE_DATE && to.precision >= 0 && to.precision < 3) {
        flow_remark(w->flow, at, "Pig keeps milliseconds where %s would round them",
                    declared_name(w->binder, to));
    }
    struct expr *value = stand_in(w, declared_plain(to.type), at);
    if (name) {
        struct expr *count = expr_integer(w->binder, size, at);
        term = pig_rule(w, name, (struct expr *[]){value, count},
                        TERMS(term, pig_expression(w, NULL, count)), at);
        term.scale = MAX(size, 0);
    }
    return to.is_padded && (name || !from.is_padded) ? pig_rule(w, "rtrim", &value, &term, 1, at)
                                                     : term;
}

struct pig_term pig_cast(struct pig_writer *w, struct expr *x, struct pig_term term,
                         struct declared_type to)
{
    static const char widened[] = "(bigdecimal)";
    struct declared_type from = expr_declared(x);
    struct pig_term result = term;
    if (from.type == TYPE_NUMERIC && term.scale == 0 && to.type == TYPE_INTEGER) {
        /* There is nothing to round. */
        if (term.level == LEVEL_UNARY && strncmp(term.text, widened, strlen(widened)) == 0)
            result.text += strlen(widened);
        result =
            pig_expand(w, binder_format(w->binder, "(%s)$1", pig_type(w, to, x->at)), &result, 1);
    } else if (from.type != to.type || from.width != to.width) {
        pig_type(w, to, x->at);
        const char *word = to.type == TYPE_TEXT ? "text" : dictionary_type_word(to);
        result = pig_rule(w, binder_format(w->binder, "cast_%s", word), &x, &term, 1, x->at);
        result.scale = from.type == TYPE_INTEGER || to.type == TYPE_INTEGER ? 0 : UNKNOWN_SCALE;
    }
    result = fit(w, result, from, to, x->at);
    result.name = term.name;
    result.never_null = term.never_null && (from.type != TYPE_TEXT || to.type == TYPE_TEXT);
    return result;
}
