#include "flow/topology_in/yaml_edit.h"

#include "base/jwalk.h"
#include "flow/topology_in/reader.h"

static size_t count_uses(const struct document *d, const struct node *wanted)
{
    size_t uses = 0;
    for (const struct node *n = d->newest; n; n = n->older)
        for (size_t i = 0; i < n->count; i++)
            uses += n->items[i].value == wanted;
    return uses;
}

static const struct node *child(const struct node *n, const char *name)
{
    for (size_t i = 0; n->type == NODE_LIST && i < n->count; i++)
        if (slice_equal(n->items[i].value->text, slice_of(name)))
            return n->items[i].value;
    return node_get(n, name);
}

/* NULL if the text has a problem, or the node is missing or shared. The caller frees `d`. */
static const struct node *look_up(struct document *d, struct buf *file, const char *const *path)
{
    struct problems problems = {0};
    document_parse(d, file, &problems);
    const struct node *n = problems.count == 0 ? d->root : NULL;
    for (; n && *path; path++) {
        n = child(n, *path);
        n = n && count_uses(d, n) == 1 ? n : NULL;
    }
    problems_free(&problems);
    return n;
}

/* Takes the draft for the file if the node there has that text, or with none that many entries.
 * It leaves the draft empty. */
static bool adopt(struct buf *file, struct buf *draft, const char *const *path, const char *text,
                  size_t count)
{
    struct document d;
    const struct node *n = look_up(&d, draft, path);
    bool ok = n && (text ? n->type == NODE_TEXT && slice_equal(n->text, slice_of(text))
                         : n->count == count);
    document_free(&d);
    if (ok) {
        file->size = 0;
        buf_add(file, buf_slice(draft));
    }
    buf_free(draft);
    return ok;
}

static void add_escaped(struct buf *out, const char *text, char style)
{
    for (; *text; text++) {
        if (style == '"' && (*text == '"' || *text == '\\'))
            buf_add_byte(out, '\\');
        else if (style == '\'' && *text == '\'')
            buf_add_byte(out, '\'');
        buf_add_byte(out, *text);
    }
}

static size_t offset_in(struct slice file, const struct node *n, size_t offset)
{
    return blueprint_offset(file, node_place_at(n, offset));
}

static void splice_in(struct buf *draft, struct slice file, const struct node *n,
                      const struct splice *splices, size_t count)
{
    size_t done = 0;
    char style = file.data[blueprint_offset(file, n->place)];
    for (const struct splice *s = splices; s < splices + count; s++) {
        size_t start = MAX(offset_in(file, n, s->start), done);
        buf_add(draft, (struct slice){file.data + done, start - done});
        add_escaped(draft, s->text, style);
        done = MAX(offset_in(file, n, s->end), start);
    }
    buf_add(draft, slice_from(file, done));
}

/* For a plain scalar that can no longer be one. */
static void quote_anew(struct buf *draft, struct slice file, const struct node *n, const char *text)
{
    buf_add(draft, (struct slice){file.data, offset_in(file, n, 0)});
    jwalk_quote(draft, slice_of(text));
    buf_add(draft, slice_from(file, offset_in(file, n, n->text.size)));
}

bool yaml_edit_value(struct buf *file, const char *const *path, const struct splice *splices,
                     size_t count)
{
    struct document d;
    struct buf wanted = {0}, draft = {0};
    buf_string(file);
    const struct node *n = look_up(&d, file, path);
    bool ok = n && n->type == NODE_TEXT && splices[count - 1].end <= n->text.size;
    if (ok) {
        size_t done = 0, depth = 0;
        for (const struct splice *s = splices; s < splices + count; done = s++->end)
            buf_format(&wanted, "%.*s%s", (int)(s->start - done), n->text.data + done, s->text);
        buf_add(&wanted, slice_from(n->text, done));
        /* An item of a list goes by its new text. */
        const char *text = buf_string(&wanted), *then[8] = {0};
        for (; path[depth] && depth + 1 < COUNT_OF(then); depth++)
            then[depth] = path[depth];
        struct document twin;
        then[depth - 1] = NULL;
        const struct node *around = look_up(&twin, file, then);
        then[depth - 1] = around && around->type == NODE_LIST ? text : path[depth - 1];
        document_free(&twin);
        splice_in(&draft, buf_slice(file), n, splices, count);
        ok = adopt(file, &draft, then, text, 0);
        if (!ok && !n->quoted) {
            quote_anew(&draft, buf_slice(file), n, text);
            ok = adopt(file, &draft, then, text, 0);
        }
    }
    buf_free(&wanted);
    document_free(&d);
    return ok;
}

bool yaml_edit_add(struct buf *file, const char *const *path, const char *key, const char *value)
{
    struct document d;
    struct buf draft = {0};
    const struct node *map = look_up(&d, file, path);
    bool ok = map && map->type == NODE_MAP && map->count > 0;
    if (ok) {
        struct slice text = {buf_string(file), file->size};
        struct place first = map->items[0].key->place;
        size_t start = blueprint_offset(text, first);
        buf_format(&draft, "%.*s%s: %s", (int)start, text.data, key, value);
        if (text.data[blueprint_offset(text, map->place)] == '{')
            buf_add(&draft, SLICE_LITERAL(", "));
        else
            buf_format(&draft, "\n%*s", first.column - 1, "");
        buf_add(&draft, slice_from(text, start));
        ok = adopt(file, &draft, path, NULL, map->count + 1);
    }
    document_free(&d);
    return ok;
}

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

static bool is_remark(const char *line)
{
    char first = line[strspn(line, " \t")];
    return first == '#' || first == '\n' || first == '\0';
}

/* Appends the comments among the lines of an entry, and gives where those end. */
static const char *pass_entry(struct buf *draft, const char *first)
{
    const char *end = next_line(first);
    for (const char *line = end; *line; line = next_line(line)) {
        if (is_remark(line))
            continue;
        if (strspn(line, " ") <= strspn(first, " "))
            break;
        buf_add(draft, slice_between(end, line));
        end = next_line(line);
    }
    return end;
}

static bool shares_nothing(const struct document *d, const struct node *map)
{
    bool is_alone = count_uses(d, map) == 1;
    for (size_t i = 0; is_alone && i < map->count; i++)
        is_alone = count_uses(d, map->items[i].value) == 1;
    return is_alone;
}

bool yaml_edit_remove(struct buf *file, const char *const *path, const char *key)
{
    struct document d;
    struct buf draft = {0};
    const struct node *map = look_up(&d, file, path);
    const struct pair *entry = node_find(map, key);
    bool ok = map && entry && shares_nothing(&d, entry->value);
    if (ok) {
        struct slice text = {buf_string(file), file->size};
        size_t start = blueprint_offset(text, (struct place){entry->key->place.line, 1});
        ok = strspn(text.data + start, " ") + 1 == (size_t)entry->key->place.column;
        buf_add(&draft, (struct slice){text.data, start});
        buf_add(&draft, slice_of(pass_entry(&draft, text.data + start)));
        ok = ok && adopt(file, &draft, path, NULL, map->count - 1);
    }
    buf_free(&draft);
    document_free(&d);
    return ok;
}
