/* The logical functions for Pig's casts from and to text. They do what PigStorage does. */
#include "flow/pig_in/pig_in.h"

#include "flow/files/pig.h"
#include "sql/functions/results.h"

static bool try_as(struct calling *c, struct value text, enum type type, int width,
                   struct value *result)
{
    struct declared_type declared = declared_plain(type);
    declared.width = width;
    return give(result, pig_text_parse(value_bytes(text), declared, NULL, c->arena));
}

static FUNCTION_BODY(try_integer)
{
    return try_as(c, args[0], TYPE_INTEGER, 4, result);
}

static FUNCTION_BODY(try_bigint)
{
    return try_as(c, args[0], TYPE_INTEGER, 8, result);
}

static FUNCTION_BODY(try_double)
{
    return try_as(c, args[0], TYPE_FLOAT, 8, result);
}

static FUNCTION_BODY(try_numeric)
{
    return try_as(c, args[0], TYPE_NUMERIC, 0, result);
}

static FUNCTION_BODY(try_timestamp)
{
    return try_as(c, args[0], TYPE_TIMESTAMP, 0, result);
}

static FUNCTION_BODY(java_text)
{
    struct buf text = {0};
    pig_text_print(&text, args[0], NULL);
    return give_built(c, TYPE_TEXT, &text, result);
}

static const struct function functions[] = {
    {.name = "try_integer", .takes = "t", .gives = TYPE_INTEGER, .body = try_integer, .width = 4},
    {.name = "try_bigint", .takes = "t", .gives = TYPE_INTEGER, .body = try_bigint},
    {.name = "try_double", .takes = "t", .gives = TYPE_FLOAT, .body = try_double},
    {.name = "try_numeric", .takes = "t", .gives = TYPE_NUMERIC, .body = try_numeric},
    {.name = "try_timestamp", .takes = "t", .gives = TYPE_TIMESTAMP, .body = try_timestamp},
    {.name = "java_text", .takes = "?", .gives = TYPE_TEXT, .body = java_text},
};

void pig_declare_functions(struct binder *b)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        binder_add_function(b, &functions[i]);
}
