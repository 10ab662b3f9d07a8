#include "adapters/module/environment.h"

#include "base/file.h"
#include "base/sibling.h"
#include "base/spec.h"
#include "base/units.h"
#include "config/expand.h"

#include <stdlib.h>
#include <unistd.h>

static size_t index_of(const struct environment *e, const char *name)
{
    size_t length = strlen(name);
    size_t i = 0;
    while (i < e->count &&
           (strncmp(e->entries[i], name, length) != 0 || e->entries[i][length] != '='))
        i++;
    return i;
}

static void put(struct environment *e, size_t index, char *entry)
{
    if (index == e->count) {
        e->entries = mem_resize(e->entries, ++e->count + 1, sizeof(char *));
        e->entries[e->count] = e->entries[index] = NULL;
    }
    free(e->entries[index]);
    e->entries[index] = entry;
}

void environment_inherit(struct environment *e)
{
    for (char **entry = environ; *entry; entry++)
        if (!slice_starts_with(slice_of(*entry), SLICE_LITERAL("ETL_CURSOR=")))
            put(e, e->count, mem_string(*entry));
}

void environment_set(struct environment *e, const char *name, const char *value)
{
    put(e, index_of(e, name), mem_format("%s=%s", name, value));
}

const char *environment_get(const struct environment *e, const char *name)
{
    size_t index = index_of(e, name);
    return index < e->count ? e->entries[index] + strlen(name) + 1 : NULL;
}

static struct slice skip(struct slice text, const char *bytes)
{
    while (text.size > 0 && strchr(bytes, text.data[0]))
        text = slice_from(text, 1);
    return text;
}

static struct slice line_of(struct slice text)
{
    const char *end = slice_find(text, SLICE_LITERAL("\n"));
    return end ? slice_between(text.data, end) : text;
}

/* A value in quotes may have several lines. In double quotes, \n, \" and \\ are escapes. */
static bool read_quoted(struct slice *text, struct buf *value)
{
    char quote = text->data[0];
    for (size_t i = 1; i < text->size; i++) {
        char c = text->data[i];
        if (c == quote) {
            *text = slice_from(*text, i + 1);
            return true;
        }
        char next = (char)(i + 1 < text->size ? text->data[i + 1] : '\0');
        if (quote == '"' && c == '\\' && next && strchr("n\"\\$", next)) {
            c = (char)(next == 'n' ? '\n' : next);
            i++;
        }
        if (c != '\r' || next != '\n')
            buf_add_byte(value, c);
    }
    return false;
}

static void read_plain(struct slice *text, struct buf *value)
{
    struct slice plain = line_of(*text);
    const char *comment = slice_find(plain, SLICE_LITERAL(" #"));
    if (comment)
        plain.size = (size_t)(comment - plain.data);
    *text = slice_from(*text, plain.size);
    while (plain.data && plain.size > 0 && strchr(" \t\r", plain.data[plain.size - 1]))
        plain.size--;
    buf_add(value, skip(plain, " \t"));
}

static bool read_assignment(struct environment *e, struct slice *text)
{
    if (slice_starts_with(*text, SLICE_LITERAL("export ")))
        *text = skip(slice_from(*text, strlen("export ")), " \t");
    struct slice name = {text->data, expand_name_length(*text)};
    struct slice rest = skip(slice_from(*text, name.size), " \t");
    if (name.size == 0 || !slice_starts_with(rest, SLICE_LITERAL("=")))
        return false;
    rest = slice_from(rest, 1);
    struct slice start = skip(rest, " \t");
    struct buf value = {0};
    bool ok = true;
    if (start.size > 0 && strchr("\"'", start.data[0])) {
        ok = read_quoted(&start, &value);
        rest = start;
    } else {
        read_plain(&rest, &value);
    }
    rest = skip(rest, " \t\r");
    ok = ok && (rest.size == 0 || strchr("#\n", rest.data[0]));
    char *variable = slice_string(name);
    if (ok) {
        environment_set(e, variable, buf_string(&value));
        *text = rest;
    }
    free(variable);
    buf_free(&value);
    return ok;
}

bool environment_add_lines(struct environment *e, struct slice text, const char *path,
                           struct error *err)
{
    if (slice_find(text, SLICE_LITERAL("\0")))
        return error_set(err, "%s is not plain text; save it as UTF-8", path);
    struct slice rest = text;
    if (slice_starts_with(rest, SLICE_LITERAL("\xEF\xBB\xBF")))
        rest = slice_from(rest, 3);
    while ((rest = skip(rest, " \t\r\n")).size > 0) {
        if (rest.data[0] == '#') {
            rest = slice_from(rest, line_of(rest).size);
        } else if (!read_assignment(e, &rest)) {
            int line = 1;
            for (const char *at = text.data; at < rest.data; at++)
                line += *at == '\n';
            return error_set(err, "%s, line %d: write NAME=VALUE, with any quotes closed", path,
                             line);
        }
    }
    return true;
}

static void add_to_search(struct environment *e, const char *name, const char *modules,
                          const char *language)
{
    const char *before = environment_get(e, name);
    bool has_any = before && *before;
    put(e, index_of(e, name),
        mem_format("%s=%s%s%s/%s/fallback", name, has_any ? before : "", has_any ? ":" : "",
                   modules, language));
}

/* Most modules use no library, so it is no error if there is none. */
static void offer_libraries(struct environment *e)
{
    struct error ignored;
    char *modules = sibling_data("modules", &ignored);
    if (modules)
        environment_set(e, "ETL_MODULES", modules);
    if (modules && !strchr(modules, ':')) {
        add_to_search(e, "PYTHONPATH", modules, "python");
        add_to_search(e, "NODE_PATH", modules, "javascript");
    }
    free(modules);
}

bool environment_add_options(struct environment *e, const json_t *options, const char *folder,
                             struct error *err)
{
    struct buf text = {0};
    bool ok = true;
    const json_t *files = json_object_get(options, "env_file");
    for (size_t i = 0; ok && i < json_array_size(files); i++) {
        const char *path = json_string_value(json_array_get(files, i));
        text.size = 0;
        ok = file_load(path, MIB(1), &text, err) &&
             environment_add_lines(e, buf_slice(&text), path, err);
    }
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(json_object_get(options, "env"), name, value) {
        text.size = 0;
        ok = ok && expand_text(&text, slice_of(json_string_value(value)), folder, NULL, err);
        environment_set(e, name, buf_string(&text));
    }
    buf_free(&text);
    offer_libraries(e);
    return ok;
}

void environment_free(struct environment *e)
{
    for (size_t i = 0; i < e->count; i++)
        free(e->entries[i]);
    free(e->entries);
    *e = (struct environment){0};
}
