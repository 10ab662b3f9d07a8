/* The schema of the file's structure. schema_values.c has the types. */
#include "config/schema.h"

#include "config/stage.h"
#include "config/tests.h"
#include "config/topology.h"

static json_t *options_of(const struct catalog *catalog, const struct kind *kind)
{
    json_t *properties = json_object();
    struct stage_tables tables = stage_tables_of(catalog, kind);
    for (size_t i = 0; tables.list[i]; i++)
        schema_add_options(properties, tables.list[i], kind->role);
    return properties;
}

static json_t *names_in(json_t *properties)
{
    json_t *names = json_array();
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(properties, name, value) {
        json_array_append_new(names, json_string(name));
    }
    return names;
}

/* An editor offers every option of the role. The stage's kind then narrows what is allowed. */
static json_t *of_stage(const struct catalog *catalog, enum role role)
{
    json_t *properties = json_object();
    json_t *kinds = json_array();
    json_t *narrowed = json_object();
    for (const struct kind *const *k = catalog->kinds; *k; k++) {
        if ((*k)->role != role)
            continue;
        json_t *own = options_of(catalog, *k);
        json_array_append_new(kinds, json_pack("{s[s]}", "required", (*k)->name));
        json_object_set_new(narrowed, (*k)->name,
                            json_pack("{s{so}}", "propertyNames", "enum", names_in(own)));
        json_object_update_missing_new(properties, own);
    }
    json_t *schema = schema_of_members(properties);
    json_object_set_new(schema, "anyOf", kinds);
    json_object_set_new(schema, "dependencies", narrowed);
    return schema;
}

static json_t *of_defaults(const struct catalog *catalog)
{
    json_t *properties = json_object();
    for (const struct kind *const *k = catalog->kinds; *k; k++) {
        json_t *own = options_of(catalog, *k);
        const char *name = NULL;
        json_t *option = NULL;
        json_object_foreach(own, name, option) {
            /* Left alone, an option has the default of each stage's role. */
            json_object_del(option, "default");
            if (stage_can_default(catalog, name))
                json_object_set(properties, name, option);
        }
        json_decref(own);
    }
    return schema_of_members(properties);
}

/* Takes `each`. */
static json_t *by_stage(json_t *each)
{
    return json_pack("{s{ss} so}", "propertyNames", "pattern", "^" OPTION_NAME_PATTERN "$",
                     "additionalProperties", each);
}

static json_t *of_section(const struct catalog *catalog, const struct topology_section *section)
{
    json_t *schema =
        json_pack("{ss s[ss]}", "description", section->help, "type", "object", "null");
    json_object_update_missing_new(
        schema, section->role ? by_stage(of_stage(catalog, section->role))
                : strcmp(section->name, "tests") == 0
                    ? by_stage(schema_of_one_or_list(schema_of_members(tests_describe()), false))
                    : of_defaults(catalog));
    return schema;
}

/* Processors and sinks need `from`, unless `defaults` has it. */
static json_t *input_rule(void)
{
    json_t *section = json_pack("{s{s[s]}}", "additionalProperties", "required", "from");
    return json_pack("{s{s[s] s{s{ss s[s]}}} s{s{sO so}}}", "if", "required", "defaults",
                     "properties", "defaults", "type", "object", "required", "from", "else",
                     "properties", "processors", section, "sinks", section);
}

json_t *schema_of_topology(const struct catalog *catalog)
{
    json_t *properties = json_object();
    schema_add_options(properties, topology_options, 0);
    for (const struct topology_section *s = topology_sections; s->name; s++)
        json_object_set_new(properties, s->name, of_section(catalog, s));
    json_t *schema =
        json_pack("{ss ss s[s] s{s{ss}}}", "$schema", "http://json-schema.org/draft-07/schema#",
                  "title", "A topology of etlctl " PACKAGE_VERSION, "required", "name",
                  "patternProperties", "^x-", "description", "Ignored, and so a place for anchors");
    json_object_update_new(schema, schema_of_members(properties));
    json_object_update_new(schema, input_rule());
    return schema;
}
