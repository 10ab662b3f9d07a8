#include "flow/dictionary.h"

#include "base/asset.h"
#include "base/field.h"
#include "base/file.h"
#include "base/jwalk.h"
#include "flow/language.h"
#include "flow/signature.h"

#include <assert.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum {
    DICTIONARY_VERSION = 1,
    LONGEST_DICTIONARY = 4 << 20,
    LONGEST_NAME = 256,
};

extern const struct asset dictionary_assets[];

struct chained_rule {
    struct dictionary_rule rule;
    struct signature signature;
    struct chained_rule *next;
};

struct chain {
    struct chained_rule *first, *last;
};

struct chained_function {
    struct function function;
    struct chained_function *next;
};

struct dictionary {
    struct dictionary *self; /* a lookup may add a built-in section */
    json_t *files;           /* in the order in which they count */
    struct map rules;        /* chains, by rule_key() */
    struct map opened;       /* the paths of the built-in sections that have been added */
    struct chained_function *functions;
    struct arena arena;
};

static struct slice rule_key(char key[LONGEST_NAME], const char *engine, enum direction direction,
                             struct slice name)
{
    int size = snprintf(key, LONGEST_NAME, "%s %d %.*s", engine, direction,
                        (int)MIN(name.size, LONGEST_NAME), name.data);
    return (struct slice){key, (size_t)MIN(size, LONGEST_NAME - 1)};
}

bool template_expand(struct buf *out, const char *template, const char *const *args, size_t count)
{
    for (const char *c = template; *c; c++) {
        if (c[0] != '$' || !c[1] || !strchr("$*123456789", c[1])) {
            buf_add_byte(out, *c);
        } else if (*++c == '$') {
            buf_add_byte(out, '$');
        } else if (*c == '*') {
            for (size_t i = 0; i < count; i++)
                buf_format(out, "%s%s", i > 0 ? ", " : "", args[i]);
        } else if ((size_t)(*c - '0') <= count) {
            buf_add(out, slice_of(args[*c - '1']));
        } else {
            return false;
        }
    }
    return true;
}

static bool check_template(const struct chained_rule *r, struct error *err)
{
    static const char *const blanks[] = {"", "", "", "", "", "", "", "", ""};
    struct buf unused = {0};
    size_t count = r->signature.takes_more ? COUNT_OF(blanks) : r->signature.count;
    bool ok = template_expand(&unused, r->rule.template, blanks, MIN(count, COUNT_OF(blanks)));
    buf_free(&unused);
    return ok || error_set(err, "the template names an argument that the call lacks; write $$ for "
                                "a dollar sign");
}

static bool add_rule(struct dictionary *d, const char *engine, enum direction direction,
                     const char *key, json_t *value, struct error *err)
{
    struct chained_rule *r = arena_zeroed(&d->arena, 1, sizeof *r);
    r->rule = (struct dictionary_rule){.key = key, .template = json_string_value(value)};
    if (!signature_parse(key, &d->arena, &r->signature, err))
        return false;
    if (!r->rule.template && json_unpack(value, "{ss !}", "refuse", &r->rule.note) != 0 &&
        json_unpack(value, "{ss s?s !}", "as", &r->rule.template, "note", &r->rule.note) != 0)
        return error_set(err, "a rule is a template, {\"as\": TEMPLATE, \"note\": TEXT} or "
                              "{\"refuse\": REASON}");
    char text[LONGEST_NAME];
    struct chain *chain =
        map_add(&d->rules, rule_key(text, engine, direction, r->signature.name), sizeof *chain);
    *(chain->last ? &chain->last->next : &chain->first) = r;
    chain->last = r;
    return !r->rule.template || check_template(r, err);
}

static bool add_function(struct dictionary *d, const char *key, const json_t *value,
                         struct error *err)
{
    struct signature s;
    struct declared_type gives;
    if (!signature_parse(key, &d->arena, &s, err))
        return false;
    if (!json_is_string(value) || !signature_type(slice_of(json_string_value(value)), &gives))
        return error_set(err, "give the type of the result, such as \"text\" or \"bigint\"");
    struct chained_function *f = arena_zeroed(&d->arena, 1, sizeof *f);
    *f = (struct chained_function){{.name = arena_copy(&d->arena, s.name),
                                    .takes = signature_takes(&s, &d->arena),
                                    .gives = gives.type,
                                    .sees_nulls = true},
                                   d->functions};
    d->functions = f;
    return true;
}

/* `engine` is NULL for the functions. */
static bool add_entry(struct dictionary *d, const char *engine, const char *section,
                      const char *key, json_t *value, struct error *err)
{
    struct declared_type unused;
    if (!engine)
        return add_function(d, key, value, err);
    if (strcmp(section, "write") == 0 || strcmp(section, "read") == 0)
        return add_rule(d, engine, *section == 'w' ? RULE_WRITE : RULE_READ, key, value, err);
    if (strcmp(section, "types") == 0 && !signature_type(slice_of(key), &unused))
        return error_set(err, "this is no type; write one such as text, bigint or double");
    return json_is_string(value) || error_set(err, "this must be a string");
}

static bool add_section(struct dictionary *d, const char *engine, const char *section,
                        json_t *entries, struct error *err)
{
    static const char *const sections[] = {"types", "write", "read", "operators"};
    bool is_known = !engine;
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        is_known |= strcmp(section, sections[i]) == 0;
    if (!is_known)
        return error_set(err, "\"%s\" is unknown; write types, write, read or operators", section);
    if (!json_is_object(entries))
        return error_set(err, "\"%s\" must be an object", section);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(entries, key, value) {
        if (!add_entry(d, engine, section, key, value, err))
            return error_wrap(err, "%s: \"%s\"", section, key);
    }
    return true;
}

static bool add_engine(struct dictionary *d, const char *engine, json_t *sections,
                       struct error *err)
{
    if (!language_named(engine) || language_named(engine) == &xlm_language)
        return error_set(err, "\"%s\" is unknown; write functions, postgres, sqlite, pig or kettle",
                         engine);
    if (!json_is_object(sections))
        return error_set(err, "\"%s\" must be an object", engine);
    const char *section = NULL;
    json_t *entries = NULL;
    json_object_foreach(sections, section, entries) {
        if (!add_section(d, engine, section, entries, err))
            return error_wrap(err, "%s", engine);
    }
    return true;
}

static bool add_file(struct dictionary *d, const char *path, struct slice text, struct error *err)
{
    json_error_t problem;
    json_t *file = json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES, &problem);
    if (!file)
        return error_set(err, "%s:%d:%d: this is not valid JSON: %s", path, problem.line,
                         problem.column, problem.text);
    json_array_append_new(d->files, file);
    if (json_integer_value(json_object_get(file, "version")) != DICTIONARY_VERSION)
        return error_set(err, "%s: this etlctl reads dictionaries with \"version\": %d", path,
                         DICTIONARY_VERSION);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(file, key, value) {
        bool ok = strcmp(key, "version") == 0 ||
                  (strcmp(key, "functions") == 0 ? add_section(d, NULL, key, value, err)
                                                 : add_engine(d, key, value, err));
        if (!ok)
            return error_wrap(err, "%s", path);
    }
    return true;
}

static bool load_file(struct dictionary *d, const char *path, struct error *err)
{
    struct buf bytes = {0}, text = {0};
    bool ok = file_load(path, LONGEST_DICTIONARY, &bytes, err);
    if (ok)
        language_decode(buf_slice(&bytes), &text);
    ok = ok && add_file(d, path, buf_slice(&text), err);
    buf_free(&text);
    buf_free(&bytes);
    return ok;
}

/* Parsing all the built-in files would take longer than most translations, which use few sections.
 * `engine` is NULL for the functions. */
static void open_built_in(struct dictionary *d, const char *engine, const char *section)
{
    char path[LONGEST_NAME];
    (void)snprintf(path, sizeof path, "%s%s%s", engine ? engine : "", engine ? "." : "", section);
    if (map_find(&d->opened, slice_of(path)))
        return;
    map_add(&d->opened, slice_of(path), 1);
    for (const struct asset *a = dictionary_assets; a->name; a++) {
        struct slice file = jwalk_trim((struct slice){(const char *)a->data, a->size});
        struct slice text = field_find(file, slice_of(path));
        if (!text.data)
            continue;
        json_t *entries = json_loadb(text.data, text.size, 0, NULL);
        json_array_append_new(d->files,
                              json_pack("{s{so}}", engine ? engine : "", section, entries));
        struct error err;
        bool is_valid = add_section(d, engine, section, entries, &err);
        assert(is_valid);
        (void)is_valid;
    }
}

struct dictionary *dictionary_load(const char *const *paths, size_t count, struct error *err)
{
    struct dictionary *d = mem_zeroed(1, sizeof *d);
    d->self = d;
    d->files = json_array();
    bool ok = true;
    while (ok && count > 0)
        ok = load_file(d, paths[--count], err);
    open_built_in(d, NULL, "functions");
    if (ok)
        return d;
    dictionary_free(d);
    return NULL;
}

void dictionary_free(struct dictionary *d)
{
    if (!d)
        return;
    json_decref(d->files);
    map_free(&d->rules);
    map_free(&d->opened);
    arena_free(&d->arena);
    free(d);
}

void dictionary_declare(const struct dictionary *d, struct binder *b)
{
    for (const struct chained_function *f = d->functions; f; f = f->next)
        binder_add_function(b, &f->function);
}

static const struct chained_rule *first_rule(const struct dictionary *d, const char *engine,
                                             enum direction direction, const char *name)
{
    open_built_in(d->self, engine, direction == RULE_WRITE ? "write" : "read");
    char key[LONGEST_NAME];
    const struct chain *c = map_find(&d->rules, rule_key(key, engine, direction, slice_of(name)));
    return c ? c->first : NULL;
}

const struct dictionary_rule *dictionary_find(const struct dictionary *d, const char *engine,
                                              enum direction direction, const char *name,
                                              struct expr *const *args, size_t count)
{
    const struct chained_rule *r = first_rule(d, engine, direction, name);
    while (r && !signature_fits(&r->signature, args, count))
        r = r->next;
    return r ? &r->rule : NULL;
}

bool dictionary_knows(const struct dictionary *d, const char *engine, enum direction direction,
                      const char *name)
{
    return first_rule(d, engine, direction, name) != NULL;
}

const char *dictionary_template(struct flow *f, const char *engine, enum direction direction,
                                const char *name, struct expr *const *args, size_t count, size_t at)
{
    const struct dictionary_rule *rule =
        dictionary_find(f->dictionary, engine, direction, name, args, count);
    if (rule && rule->template && rule->note)
        flow_remark(f, at, "%s", rule->note);
    if (rule && rule->template)
        return rule->template;

    struct buf call = {0};
    buf_format(&call, "%s(", name);
    for (size_t i = 0; i < count; i++)
        buf_format(&call, "%s%s", i > 0 ? ", " : "", signature_word(expr_declared(args[i])));
    refuse(f->binder, at, "%s) cannot be translated %s %s: %s", buf_string(&call),
           direction == RULE_WRITE ? "to" : "from", language_named(engine)->title,
           rule ? rule->note : "the dictionary has no rule for it; add one with --dictionary");
    buf_free(&call);
    return NULL;
}

const char *dictionary_type_word(struct declared_type type)
{
    return signature_word(type);
}

static json_t *section_of(const json_t *file, const char *engine, const char *section)
{
    return json_object_get(json_object_get(file, engine), section);
}

static const char *look_up(const struct dictionary *d, const char *engine, const char *section,
                           const char *key)
{
    open_built_in(d->self, engine, section);
    const json_t *found = NULL;
    for (size_t i = 0; !found && i < json_array_size(d->files); i++)
        found = json_object_get(section_of(json_array_get(d->files, i), engine, section), key);
    return json_string_value(found);
}

const char *dictionary_type(const struct dictionary *d, const char *engine,
                            struct declared_type type)
{
    return look_up(d, engine, "types", signature_word(type));
}

bool dictionary_read_type(const struct dictionary *d, const char *engine, const char *name,
                          struct declared_type *type)
{
    open_built_in(d->self, engine, "types");
    for (size_t i = 0; i < json_array_size(d->files); i++) {
        const char *word = NULL;
        json_t *theirs = NULL;
        json_object_foreach(section_of(json_array_get(d->files, i), engine, "types"), word,
                            theirs) {
            if (strcasecmp(json_string_value(theirs), name) == 0)
                return signature_type(slice_of(word), type);
        }
    }
    return false;
}

const char *dictionary_operator(const struct dictionary *d, const char *engine, const char *name)
{
    return look_up(d, engine, "operators", name);
}
