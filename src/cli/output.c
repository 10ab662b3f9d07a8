#include "cli/output.h"

#include "base/jscan.h"
#include "base/jwalk.h"
#include "base/text.h"
#include "cli/command.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_COLUMNS = 24
};

void output_json(json_t *value)
{
    (void)json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
    putchar('\n');
    json_decref(value);
}

void output_text(struct slice text)
{
    struct buf safe = {0};
    text_escape(&safe, text);
    (void)fputs(buf_string(&safe), stdout);
    buf_free(&safe);
}

void output_record(struct slice value, bool to_terminal)
{
    struct buf line = {0};
    if (slice_find(value, SLICE_LITERAL("\n")) && jscan_valid(value)) {
        jwalk_compact(&line, value);
        value = buf_slice(&line);
    }
    if (to_terminal)
        output_text(value);
    else if (value.size > 0)
        (void)fwrite(value.data, 1, value.size, stdout);
    putchar('\n');
    buf_free(&line);
}

void output_canvas(struct canvas *c)
{
    (void)fputs(buf_string(&c->text), stdout);
    buf_free(&c->text);
}

bool output_is_read(int ms)
{
    struct pollfd reader = {.fd = STDOUT_FILENO};
    return fflush(stdout) == 0 && !ferror(stdout) && poll(&reader, 1, ms) <= 0;
}

bool output_parse_count(const char *text, int64_t *count)
{
    char *rest = NULL;
    errno = 0;
    *count = strtoll(text, &rest, 10);
    return errno == 0 && rest != text && !*rest && *count >= 0;
}

static char *cell(const json_t *value)
{
    if (json_is_real(value))
        return mem_format("%.3f", json_real_value(value));
    if (json_is_integer(value))
        return mem_format("%lld", (long long)json_integer_value(value));
    return mem_string(json_is_string(value) ? json_string_value(value) : "-");
}

static char *title(const char *field)
{
    char *text = mem_string(field);
    for (char *at = text; *at; at++)
        *at = (char)(*at == '_' ? ' ' : toupper((unsigned char)*at));
    return text;
}

struct column {
    int width;
    bool has_text;
};

/* Prints the titles if `row` is NULL. */
static void print_row(const char *name, const json_t *row, const char *const *fields,
                      const struct column *columns)
{
    printf("%-*s", columns[0].width, name);
    for (int i = 0; fields[i]; i++) {
        char *text = row ? cell(json_object_get(row, fields[i])) : title(fields[i]);
        int width = columns[i + 1].width;
        printf("  %*s", !columns[i + 1].has_text ? width : fields[i + 1] ? -width : 0, text);
        free(text);
    }
    putchar('\n');
}

void output_table(const char *heading, const json_t *rows, const char *const *fields)
{
    struct column columns[MOST_COLUMNS] = {{(int)strlen(heading), true}};
    const char *name = NULL;
    json_t *row = NULL;
    json_object_foreach((json_t *)rows, name, row) {
        columns[0].width = MAX(columns[0].width, (int)strlen(name));
        for (int i = 0; fields[i]; i++) {
            char *text = cell(json_object_get(row, fields[i]));
            struct column *c = &columns[i + 1];
            c->width = MAX(c->width, (int)MAX(strlen(text), strlen(fields[i])));
            c->has_text |= json_is_string(json_object_get(row, fields[i]));
            free(text);
        }
    }
    print_row(heading, NULL, fields, columns);
    json_object_foreach((json_t *)rows, name, row)
        print_row(name, row, fields, columns);
}

void output_warnings(const json_t *report)
{
    size_t i = 0;
    const json_t *warning = NULL;
    json_array_foreach(json_object_get(report, "warnings"), i, warning)
        complain(STATUS_OK, "warning: %s", json_string_value(warning));
}

void output_problems(const char *file, const struct problems *problems)
{
    json_t *errors = json_array();
    for (size_t i = 0; i < problems->count; i++) {
        const struct problem *p = &problems->list[i];
        json_array_append_new(errors, json_pack("{so si si so}", "file", text_json(slice_of(file)),
                                                "line", p->place.line, "column", p->place.column,
                                                "message", text_json(slice_of(p->text))));
    }
    output_json(json_pack("{sb so}", "valid", problems->count == 0, "errors", errors));
}
