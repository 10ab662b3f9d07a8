/* The built-in functions that a rule alone cannot say: those that make or take apart nested values,
 * and those whose patterns are translated before their rule is followed. */
#include "flow/pig_in/reader.h"

#include "sql/values/characters.h"

enum {
    MOST_SPLITS = 100
};

#define BUILTIN(function)                                                                          \
    static struct pig_item function(struct pig_reader *r,                                          \
                                    __attribute__((unused)) const char *name,                      \
                                    const struct pig_item *args)

static struct pig_item text_item(struct pig_reader *r, const char *text)
{
    return pig_item_of(expr_text(r->b, text, r->at));
}

static const struct pig_item *tuple_of(struct pig_reader *r, const struct pig_item *items,
                                       size_t count)
{
    struct pig_item *tuple = binder_new(r->b, 1, sizeof *tuple);
    tuple->type = PIG_TUPLE;
    for (size_t i = 0; i < count; i++)
        pig_add(r, tuple, items[i]);
    return tuple;
}

#define TUPLE_OF(...)                                                                              \
    tuple_of(r, (struct pig_item[]){__VA_ARGS__}, COUNT_OF(((struct pig_item[]){__VA_ARGS__})))

static struct expr *text_of(struct pig_reader *r, const struct pig_item *x)
{
    return pig_value_as(r, x, PIG_CHARARRAY);
}

/* Nested values */

BUILTIN(to_tuple)
{
    return pig_map_leaves(r, args, pig_pack_leaf, NULL);
}

/* Values of different types become untyped. */
static struct pig_item shared_type(struct pig_reader *r, const struct pig_item *x,
                                   const struct pig_item *y)
{
    bool agree = x->type == y->type || MAX(x->type, y->type) == PIG_NULL;
    return agree ? pig_common(r, x, y) : (struct pig_item){0};
}

BUILTIN(to_bag)
{
    struct pig_item bag = {.type = PIG_BAG};
    for (size_t i = 0; i < args->count && !flow_failed(r->f); i++) {
        struct pig_item *x = &args->members[i];
        struct pig_item tuple = x->type == PIG_TUPLE ? pig_split(r, x) : *TUPLE_OF(*x);
        tuple = to_tuple(r, name, &tuple);
        if (pig_is_open(&tuple) || (i > 0 && tuple.count != bag.count))
            pig_decline(r, "the bag", "its tuples must have the same, known number of fields");
        for (size_t k = 0; k < tuple.count && !flow_failed(r->f); k++) {
            if (k == bag.count)
                pig_add(r, &bag, tuple.members[k]);
            bag.members[k] = shared_type(r, &bag.members[k], &tuple.members[k]);
        }
        *APPEND(r->b, bag.tuples, bag.tuple_count) = tuple;
    }
    for (size_t i = 0; i < bag.tuple_count && !flow_failed(r->f); i++)
        for (size_t k = 0; k < bag.count; k++)
            bag.tuples[i].members[k] = pig_cast_to(r, &bag.tuples[i].members[k], &bag.members[k]);
    return bag;
}

BUILTIN(to_map)
{
    struct pig_item map = {.type = PIG_MAP}, value = {.type = PIG_NULL};
    if (args->count % 2 != 0)
        pig_decline(r, "this use of TOMAP", "it needs keys and values in turn");
    for (size_t i = 1; i < args->count; i += 2)
        value = i == 1 || value.type != PIG_BYTEARRAY ? shared_type(r, &value, &args->members[i])
                                                      : value;
    struct expr **values = binder_new(r->b, args->count + 1, sizeof(struct expr *));
    for (size_t i = 0; i < args->count; i++) {
        struct pig_item x =
            pig_cast_to(r, &args->members[i], i % 2 ? &value : &(struct pig_item){0});
        values[i] = pig_value(r, &x);
    }
    pig_add(r, &map, value);
    map.expr = expr_function(r->b, "jsonb_build_object", values, args->count, r->at);
    return map;
}

BUILTIN(size)
{
    const struct pig_item *x = &args->members[0];
    struct expr *count = NULL;
    if (pig_is_split(x) && !pig_is_open(x))
        count = expr_integer(r->b, (int64_t)x->count, r->at);
    else if (x->type == PIG_TUPLE || x->type == PIG_REST || (x->type == PIG_BAG && !x->bag))
        count = pig_sql(r, "jsonb_array_length($1)", EXPRS(pig_value(r, x)));
    else if (x->type == PIG_BYTEARRAY)
        count = pig_sql(r, "octet_length($1)", EXPRS(pig_value(r, x)));
    else if (x->type == PIG_MAP)
        pig_decline(r, "the function SIZE of a map", "SQL cannot count its keys");
    return count ? pig_item_of(expr_cast(r->b, count, pig_declared(PIG_LONG), r->at))
                 : pig_call_rule(r, name, args);
}

BUILTIN(is_empty)
{
    if (args->members[0].type == PIG_MAP)
        return pig_item_of(pig_sql(r, "$1 = '{}'::jsonb", EXPRS(pig_value(r, args->members))));
    return pig_call_rule(r, name, args);
}

BUILTIN(top)
{
    struct pig_item bag = pig_cast_to(r, &args->members[2], &(struct pig_item){.type = PIG_BAG});
    struct pig_item open = pig_bag_open(r, &bag), row = pig_bag_row(&open);
    struct pig_item key =
        pig_field_at(r, &row, (size_t)pig_constant_count(r, args->members + 1, name));
    open.bag->order = binder_new(r->b, 1, sizeof *open.bag->order);
    *open.bag->order = (struct sort_key){.expr = pig_value(r, &key), .descending = true};
    open.bag->order_count = 1;
    pig_bag_limit(r, &open, pig_constant_count(r, args->members, name));
    open.name = NULL;
    return open;
}

/* Java prints a null field as "null". */
BUILTIN(bag_to_string)
{
    struct pig_item bag = pig_cast_to(r, args->members, &(struct pig_item){.type = PIG_BAG});
    struct pig_item open = pig_bag_open(r, &bag), row = pig_bag_row(&open);
    struct pig_item delimiter = args->count > 1 ? args->members[1] : text_item(r, "_");
    struct expr *between = pig_for_each_row(r, open.bag->group, text_of(r, &delimiter)),
                *all = NULL;
    for (size_t i = 0; i < row.count; i++) {
        struct expr *x = pig_sql(r, "coalesce($1, 'null')", EXPRS(text_of(r, &row.members[i])));
        all = all ? pig_sql(r, "$1 || $2 || $3", EXPRS(all, between, x)) : x;
    }
    struct pig_item joined = pig_item_of(all ? all : between);
    pig_bag_project(r, &open, TUPLE_OF(joined));
    return pig_call_rule(r, name, TUPLE_OF(open, delimiter));
}

/* Text */

BUILTIN(tokenize)
{
    const char *stops = args->count > 1 ? pig_constant_text(r, &args->members[1], name) : " \",()*";
    struct slice others = slice_of(stops), first = characters_next(&others);
    struct expr *stop = expr_text(r->b, arena_copy(binder_arena(r->b), first), r->at);
    struct expr *text = text_of(r, args->members);
    if (others.size > 0)
        text = pig_sql(r, "translate($1, $2, repeat($3, length($2)))",
                       EXPRS(text, expr_text(r->b, others.data, r->at), stop));
    struct pig_item bag = pig_bag_over(r, pig_sql(r, "string_to_array($1, $2)", EXPRS(text, stop)),
                                       &(struct pig_item){.name = "token", .type = PIG_CHARARRAY});
    bag.bag->condition = pig_sql(r, "$1 IS DISTINCT FROM ''", EXPRS(bag.members[0].expr));
    bag.name = NULL;
    return bag;
}

static struct expr *pattern_of(struct pig_reader *r, const struct pig_regex *regex)
{
    return expr_text(r->b, binder_format(r->b, "%s%s", regex->flags, regex->pattern), r->at);
}

/* As Java's split(). A match that is not one plain character becomes U+001F first. */
static struct expr *split_array(struct pig_reader *r, const char *name, const struct pig_item *args)
{
    struct pig_regex regex =
        pig_search(r, args->count > 1 ? pig_constant_text(r, &args->members[1], name) : "\\s");
    int64_t limit = args->count > 2 ? pig_constant_count(r, &args->members[2], name) : 0;
    struct expr *whole = text_of(r, args->members), *text = whole, *pattern = pattern_of(r, &regex);
    struct expr *is_empty = pig_sql(r, "'' ~ $1", &pattern, 1);
    if (limit > MOST_SPLITS || (is_empty->kind == EXPR_CONSTANT && is_empty->constant.integer))
        pig_decline(r, binder_format(r->b, "this use of %s", name),
                    "its pattern must not match empty text, and its limit is %d at most",
                    MOST_SPLITS);
    bool is_plain = regex.plain && (limit < 0 || (limit == 0 && strlen(regex.plain) == 1));
    struct expr *stop = expr_text(r->b, is_plain ? regex.plain : "\x1f", r->at);
    if (!is_plain && limit <= 0)
        text = pig_sql(r, "regexp_replace($1, $2, $3, 'g')", EXPRS(text, pattern, stop));
    if (!is_plain && limit > 1 && regex.looks_back)
        pig_decline(r, binder_format(r->b, "this use of %s", name),
                    "with a limit, its pattern must have no anchors");
    for (int64_t i = 1; i < limit && !flow_failed(r->f); i++)
        text = pig_sql(r, "regexp_replace($1, $2, $3)", EXPRS(text, pattern, stop));
    if (limit == 0)
        text = pig_sql(r, "rtrim($1, $2)", EXPRS(text, stop));
    return pig_sql(r, "CASE WHEN $1 = '' THEN '[\"\"]'::jsonb ELSE string_to_array($2, $3) END",
                   EXPRS(whole, text, stop));
}

BUILTIN(split)
{
    return (struct pig_item){.type = PIG_TUPLE, .expr = split_array(r, name, args)};
}

BUILTIN(split_to_bag)
{
    return pig_bag_over(r, split_array(r, name, args), &(struct pig_item){.type = PIG_CHARARRAY});
}

BUILTIN(concatenate)
{
    struct pig_item all = args->members[0];
    bool is_untyped = all.type == PIG_BYTEARRAY;
    for (size_t i = 1; i < args->count && !flow_failed(r->f); i++) {
        is_untyped &= args->members[i].type == PIG_BYTEARRAY;
        all = pig_call_rule(r, name, TUPLE_OF(all, args->members[i]));
    }
    all.type = is_untyped && all.type == PIG_CHARARRAY ? PIG_BYTEARRAY : all.type;
    return all;
}

BUILTIN(replace)
{
    struct pig_regex regex = pig_search(r, pig_constant_text(r, &args->members[1], name));
    const char *java = pig_constant_text(r, &args->members[2], name);
    bool is_plain = regex.plain && *regex.plain && !strpbrk(java, "$\\");
    struct pig_item parts[] = {
        args->members[0], is_plain ? text_item(r, regex.plain) : pig_item_of(pattern_of(r, &regex)),
        text_item(r, pig_replacement(r, java))};
    return pig_call_rule(r, is_plain ? "plain REPLACE" : name, tuple_of(r, parts, COUNT_OF(parts)));
}

BUILTIN(extract)
{
    struct pig_regex regex = pig_search(r, pig_constant_text(r, &args->members[1], name));
    int64_t group = pig_constant_count(r, &args->members[2], name);
    if (group < 0 || (size_t)group > regex.groups)
        return pig_null(r, &(struct pig_item){.type = PIG_CHARARRAY});
    struct pig_item parts[] = {args->members[0], pig_item_of(pattern_of(r, &regex)),
                               args->members[2]};
    return pig_call_rule(r, name, tuple_of(r, parts, COUNT_OF(parts)));
}

BUILTIN(extract_all)
{
    struct pig_regex regex = pig_regex(r, pig_constant_text(r, &args->members[1], name));
    regex.pattern = binder_format(r->b, "^(?:%s)$", regex.pattern);
    struct expr *groups = pig_sql(
        r, regex.groups > 0 ? "regexp_match($1, $2)" : "CASE WHEN $1 ~ $2 THEN '[]'::jsonb END",
        EXPRS(text_of(r, args->members), pattern_of(r, &regex)));
    return (struct pig_item){.type = PIG_TUPLE, .expr = groups};
}

BUILTIN(print)
{
    return pig_sprintf(r, args);
}

BUILTIN(with_time_format)
{
    struct pig_item translated = to_tuple(r, name, args);
    const char *joda = pig_constant_text(r, &args->members[1], name);
    translated.members[1] = text_item(r, pig_time_format(r, joda, strcmp(name, "ToDate") == 0));
    return pig_call_rule(r, name, &translated);
}

static const struct {
    const char *name;
    size_t least, most;
    struct pig_item (*call)(struct pig_reader *r, const char *name, const struct pig_item *args);
} builtins[] = {
    {"TOTUPLE", 0, SIZE_MAX, to_tuple},
    {"TOBAG", 0, SIZE_MAX, to_bag},
    {"TOMAP", 0, MOST_ARGUMENTS, to_map},
    {"SIZE", 1, 1, size},
    {"IsEmpty", 1, 1, is_empty},
    {"TOP", 3, 3, top},
    {"BagToString", 1, 2, bag_to_string},
    {"TOKENIZE", 1, 2, tokenize},
    {"STRSPLIT", 1, 3, split},
    {"STRSPLITTOBAG", 1, 3, split_to_bag},
    {"CONCAT", 2, MOST_ARGUMENTS, concatenate},
    {"REPLACE", 3, 3, replace},
    {"REGEX_EXTRACT", 3, 3, extract},
    {"REGEX_EXTRACT_ALL", 2, 2, extract_all},
    {"SPRINTF", 1, MOST_ARGUMENTS, print},
    {"ToDate", 2, 3, with_time_format},
    {"ToString", 2, 2, with_time_format},
};

bool pig_call_builtin(struct pig_reader *r, const char *name, const struct pig_item *args,
                      struct pig_item *result)
{
    for (size_t i = 0; i < COUNT_OF(builtins); i++) {
        if (strcmp(builtins[i].name, name) != 0 || args->count < builtins[i].least ||
            args->count > builtins[i].most)
            continue;
        *result = builtins[i].call(r, name, args);
        return true;
    }
    return false;
}
