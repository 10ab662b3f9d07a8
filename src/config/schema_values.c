/* The schema of each type in values.c. To etlctl every scalar is text, so 4 may be "4" or ${N}, and
 * what YAML takes for a number or a boolean will do for text. */
#include "config/schema.h"

#include <stdlib.h>

#define VARIABLE "\\$\\{"
#define NUMBER "[0-9]+(\\.[0-9]+)? *"

static json_t *any_scalar(const struct option *option)
{
    (void)option;
    return json_pack("{s[sss]}", "type", "string", "number", "boolean");
}

static json_t *some_text(const struct option *option)
{
    json_t *schema = any_scalar(option);
    json_object_set_new(schema, "minLength", json_integer(1));
    return schema;
}

/* A value of `type`, or text that matches `pattern` or has a variable. */
static json_t *written_as(const char *type, const char *pattern)
{
    return json_pack("{s[ss] so}", "type", type, "string", "pattern",
                     json_sprintf("^(%s)$|" VARIABLE, pattern));
}

static json_t *in_range(json_t *schema, int64_t min, int64_t max)
{
    json_object_set_new(schema, "minimum", json_integer(min));
    if (max)
        json_object_set_new(schema, "maximum", json_integer(max));
    return schema;
}

static json_t *a_bool(const struct option *option)
{
    (void)option;
    return written_as("boolean", "[Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|[Yy][Ee][Ss]|[Nn][Oo]|"
                                 "[Oo][Nn]|[Oo][Ff][Ff]");
}

static json_t *an_int(const struct option *option)
{
    return in_range(written_as("integer", " *[-+]?[0-9]+"), option->min, option->max);
}

static json_t *a_size(const struct option *option)
{
    return in_range(written_as("number", NUMBER "([KkMmGgTt][Ii]?[Bb]|[Bb])? *"), option->min,
                    option->max);
}

static json_t *a_duration(const struct option *option)
{
    char *pattern = mem_format("0|(" NUMBER "(ms|s|m|h|d) *)+%s%s", option->words ? "|" : "",
                               option->words ? option->words : "");
    json_t *schema = written_as("integer", pattern);
    free(pattern);
    /* The only number that needs no unit. */
    json_object_set_new(schema, "minimum", json_integer(0));
    json_object_set_new(schema, "maximum", json_integer(0));
    if (option->min > 0)
        json_object_set_new(schema, "type", json_string("string"));
    return schema;
}

static json_t *a_word(const struct option *option)
{
    json_t *words = json_array();
    for (const char *word = option->words; *word; word += *word == '|') {
        size_t length = strcspn(word, "|");
        json_array_append_new(words, json_stringn(word, length));
        word += length;
    }
    return json_pack("{s[{so}{ss ss}]}", "anyOf", "enum", words, "type", "string", "pattern",
                     VARIABLE);
}

static json_t *a_name(const struct option *option)
{
    (void)option;
    return written_as("boolean", OPTION_NAME_PATTERN);
}

static json_t *a_command(const struct option *option)
{
    (void)option;
    return json_pack("{s[ssss] si si s{s[ssss]}}", "type", "string", "array", "number", "boolean",
                     "minLength", 1, "minItems", 1, "items", "type", "string", "number", "boolean",
                     "null");
}

static json_t *a_group(const struct option *option)
{
    json_t *properties = json_object();
    schema_add_options(properties, option->members, 0);
    json_t *map = schema_of_members(properties);
    return option->words ? json_pack("{s[oo]}", "anyOf", schema_of_option(option->members), map)
                         : map;
}

static const struct {
    option_parser *parse;
    json_t *(*describe)(const struct option *option);
} types[] = {
    {option_bool, a_bool},         {option_int, an_int},       {option_size, a_size},
    {option_duration, a_duration}, {option_word, a_word},      {option_name, a_name},
    {option_command, a_command},   {option_bytes, any_scalar}, {option_group, a_group},
};

static json_t *of_type(const struct option *option, option_parser *parse)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].parse == parse)
            return types[i].describe(option);
    return some_text(option);
}

static json_t *of_value(const struct option *option)
{
    if (option->shape == SHAPE_ANY)
        return json_object();
    if (option->shape == SHAPE_MAP)
        return json_pack("{ss so}", "type", "object", "additionalProperties", any_scalar(option));
    if (option->item)
        return schema_of_one_or_list(of_type(option, option->item), option->not_empty);
    return of_type(option, option->parse);
}

json_t *schema_of_option(const struct option *option)
{
    json_t *schema = json_pack("{ss*}", "description", option->help);
    if (option->fallback) {
        json_t *typed = json_loads(option->fallback, JSON_DECODE_ANY, NULL);
        json_object_set_new(schema, "default", typed ? typed : json_string(option->fallback));
    }
    json_object_update_new(schema, of_value(option));
    return schema;
}

json_t *schema_of_members(json_t *properties)
{
    return json_pack("{ss so sb}", "type", "object", "properties", properties,
                     "additionalProperties", false);
}

json_t *schema_of_one_or_list(json_t *item, bool not_empty)
{
    return json_pack("{s[O{ss si so}]}", "anyOf", item, "type", "array", "minItems", not_empty,
                     "items", item);
}

void schema_add_options(json_t *properties, const struct option *table, unsigned role)
{
    for (const struct option *o = table; o->name; o++)
        if (option_find(table, o->name, role) == o && !json_object_get(properties, o->name))
            json_object_set_new(properties, o->name, schema_of_option(o));
}
