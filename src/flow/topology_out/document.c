/* The YAML of a topology. */
#include "flow/topology_out/writer.h"

#include "base/text.h"

#include <ctype.h>
#include <strings.h>

enum {
    LONGEST_WISH = 48,
    MOST_STAGES = 1000,
    LONGEST_TOPOLOGY = 4 << 20,
};

const char *topw_keep(struct topology_writer *w, struct buf *text)
{
    const char *kept = arena_copy(binder_arena(w->binder), buf_slice(text));
    buf_free(text);
    return kept;
}

const char *topw_name(struct topology_writer *w, const char *wish)
{
    struct buf name = {0};
    for (const char *c = wish; *c && name.size < LONGEST_WISH; c++) {
        if (name.size == 0 && isdigit((unsigned char)*c))
            buf_add(&name, SLICE_LITERAL("step_"));
        if (isalnum((unsigned char)*c))
            buf_add_byte(&name, (char)tolower((unsigned char)*c));
        else if (name.size > 0 && name.data[name.size - 1] != '_')
            buf_add_byte(&name, '_');
    }
    name.size -= name.size > 0 && name.data[name.size - 1] == '_';
    if (name.size == 0)
        buf_add(&name, SLICE_LITERAL("step"));
    return topw_keep(w, &name);
}

const char *topw_claim(struct topology_writer *w, const char *wish)
{
    const char *first = topw_name(w, wish), *name = first;
    size_t *tried = map_find(&w->stages, slice_of(first));
    while (map_find(&w->stages, slice_of(name)))
        name = binder_format(w->binder, "%s_%zu", first, ++*tried);
    *(size_t *)map_add(&w->stages, slice_of(name), sizeof(size_t)) = 1;
    if (w->stages.count > MOST_STAGES)
        refuse(w->binder, 0, "the topology would have more than %d stages; split the flow",
               MOST_STAGES);
    return name;
}

/* The character that `c` begins with, if YAML cannot hold it as it is; else 0. */
static unsigned unprintable(const char *c, size_t *length)
{
    const unsigned char *u = (const unsigned char *)c;
    *length = MAX(text_utf8_length((struct slice){c, strnlen(c, 4)}), 1);
    unsigned code = *length == 1   ? u[0]
                    : *length == 2 ? (u[0] & 0x1fU) << 6 | (u[1] & 0x3fU)
                    : *length == 3 ? (u[0] & 0xfU) << 12 | (u[1] & 0x3fU) << 6 | (u[2] & 0x3fU)
                                   : ' ';
    bool is = code < ' ' || (code >= 0x7f && code < 0xa0) || (*length == 1 && code >= 0x80) ||
              code == 0x2028 || code == 0x2029 || code == 0xfeff || code >= 0xfffe;
    return is ? code : 0;
}

static void add_escaped(struct buf *out, const char *text, const char *also)
{
    for (size_t length = 0; *text; text += length) {
        unsigned code = unprintable(text, &length);
        if (code == '\n' || code == '\t')
            buf_format(out, "\\%c", code == '\n' ? 'n' : 't');
        else if (code)
            buf_format(out, "\\u%04x", code);
        else
            buf_format(out, "%s%.*s", strchr(also, *text) ? "\\" : "", (int)length, text);
    }
}

static bool is_plain(const char *text)
{
    size_t size = strlen(text);
    return (isalpha((unsigned char)*text) || (*text && strchr("./$(", *text))) &&
           !strchr(" :", text[size - 1]) && !strstr(text, ": ") && !strstr(text, " #") &&
           strcasecmp(text, "null") != 0;
}

static void add_scalar(struct buf *out, const char *text, int indent)
{
    bool has_lines = false, has_others = false;
    size_t length = 0;
    for (const char *c = text; *c; c += length) {
        unsigned code = unprintable(c, &length);
        has_lines |= code == '\n';
        has_others |= code && code != '\n';
    }
    if (has_lines && !has_others && isalpha((unsigned char)*text) && strrchr(text, '\n')[1]) {
        buf_add(out, SLICE_LITERAL("|-"));
        for (; *text; text += length + (text[length] == '\n')) {
            length = strcspn(text, "\n");
            buf_format(out, "\n%*s%.*s", indent, "", (int)length, text);
        }
    } else if (!has_lines && !has_others && is_plain(text)) {
        buf_add(out, slice_of(text));
    } else {
        buf_add_byte(out, '"');
        add_escaped(out, text, "\"\\");
        buf_add_byte(out, '"');
    }
}

void topw_stage(struct topology_writer *w, enum section section, const char *name,
                const char *comment)
{
    w->out = &w->sections[section];
    buf_add_byte(w->out, '\n');
    if (comment) {
        buf_add(w->out, SLICE_LITERAL("  # "));
        add_escaped(w->out, comment, "");
        buf_add_byte(w->out, '\n');
    }
    buf_add(w->out, SLICE_LITERAL("  "));
    add_scalar(w->out, name, 0);
    buf_add(w->out, SLICE_LITERAL(":\n"));
}

void topw_option(struct topology_writer *w, const char *key, const char *value)
{
    if (!text_is_utf8(slice_of(value)))
        refuse(w->binder, 0, "a path in a topology must be UTF-8; rename the file or its folder");
    buf_format(w->out, "    %s: ", key);
    add_scalar(w->out, value, (int)strspn(key, " ") + 6);
    buf_add_byte(w->out, '\n');
}

void topw_text(struct topology_writer *w, const char *key, const char *value)
{
    struct buf text = {0};
    for (const char *c = value; *c; c++)
        buf_add(&text, *c == '$' ? SLICE_LITERAL("$$") : (struct slice){c, 1});
    topw_option(w, key, topw_keep(w, &text));
}

void topw_line(struct topology_writer *w, const char *line)
{
    buf_format(w->out, "    %s\n", line);
}

void topw_names(struct topology_writer *w, const char *key, struct name_list names)
{
    buf_format(w->out, "    %s: %s", key, names.count == 1 ? "" : "[");
    for (size_t i = 0; i < names.count; i++) {
        buf_add(w->out, slice_of(i > 0 ? ", " : ""));
        add_scalar(w->out, names.list[i], 0);
    }
    buf_add(w->out, slice_of(names.count == 1 ? "\n" : "]\n"));
}

static void add_section(struct buf *out, const char *name, struct buf *stages)
{
    if (stages->size > 0)
        buf_format(out, "\n%s:%s", name, buf_string(stages));
}

void topw_document(struct topology_writer *w)
{
    struct buf text = {0};
    buf_add(&text, SLICE_LITERAL("# Made by `etlctl flow convert` from"));
    for (size_t i = 0; i < w->flow->part_count; i++) {
        buf_add(&text, slice_of(i > 0 ? ", " : " "));
        add_escaped(&text, w->flow->parts[i]->path, "");
    }
    buf_add(&text, SLICE_LITERAL(".\nname: "));
    add_scalar(&text, w->name, 0);
    buf_add(&text,
            SLICE_LITERAL(
                "\n\n# A command that keeps failing stops the run. See also `etlctl dlq list`.\n"
                "defaults:\n  on_error: stop\n"));
    buf_add(&w->sections[SECTION_SOURCES], buf_slice(&w->sections[SECTION_PIECES]));
    add_section(&text, "sources", &w->sections[SECTION_SOURCES]);
    add_section(&text, "processors", &w->sections[SECTION_PROCESSORS]);
    add_section(&text, "sinks", &w->sections[SECTION_SINKS]);
    if (w->stages.count == 0)
        refuse(w->binder, 0, "the flow writes and shows nothing, so a topology would be empty");
    if (text.size > LONGEST_TOPOLOGY)
        refuse(w->binder, 0, "the topology would be longer than 4 MiB; split the flow");
    w->files->topology = slice_of(topw_keep(w, &text));
}
