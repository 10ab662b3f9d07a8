/* Variables, as in ${NAME} and %%NAME%%, and bytes, as in $[09]. */
#include "flow/kettle_in/reader.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    MOST_GROWTH = 16 << 20, /* of all texts, with a byte more for each replacement */
    DEEPEST_VARIABLE = 20,
};

struct expansion {
    struct ktr *r;
    struct buf out;
};

static void define(struct ktr *r, const char *name, const char *value)
{
    *(const char **)map_add(&r->variables, slice_of(name), sizeof value) = value;
}

static void define_internal(struct ktr *r, const struct xml *info)
{
    const char *path = r->part->path, *slash = strrchr(path, '/');
    const char *folder = slash ? binder_format(r->b, "%.*s", (int)(slash - path), path) : ".";
    define(r, "Internal.Transformation.Filename.Directory", folder);
    define(r, "Internal.Entry.Current.Directory", folder);
    define(r, "Internal.Transformation.Filename.Name", slash ? slash + 1 : path);
    define(r, "Internal.Transformation.Name", ktr_text(info, "name"));
    define(r, "Internal.Step.CopyNr", "0");
    define(r, "file.separator", "/");
    define(r, "path.separator", ":");
    define(r, "line.separator", "\n");
    define(r, "java.io.tmpdir", "/tmp");
    define(r, "user.dir", ".");
}

void ktr_define_variables(struct ktr *r)
{
    const struct xml *info = xml_child(r->root, "info");
    define_internal(r, info);
    XML_EACH(x, xml_child(info, "parameters"), "parameter") {
        const char *name = ktr_text(x, "name");
        define(r, name, ktr_text(x, "default_value"));
        if (slice_starts_with(slice_of(name), SLICE_LITERAL("KETTLE_")))
            flow_remark(r->flow, x->at, "the parameter %s does not change how steps work here",
                        name);
    }
    const struct traits *given = &r->flow->parameters;
    for (size_t i = 0; i < given->count; i++)
        define(r, given->list[i].name, given->list[i].value);
}

static const char *value_named(struct ktr *r, struct slice name)
{
    if (slice_equal(name, SLICE_LITERAL("Internal.Step.Name")))
        return r->node->name;
    const char **value = map_find(&r->variables, name);
    return value ? *value : NULL;
}

/* The name of the variable that the text begins with, if it does. */
static struct slice name_at(const char *text)
{
    bool has_braces = text[0] == '$' && text[1] == '{';
    if (!has_braces && (text[0] != '%' || text[1] != '%'))
        return SLICE_NONE;
    struct slice name = {text + 2, strcspn(text + 2, has_braces ? "{}" : "%'")};
    const char *end = name.data + name.size;
    return name.size > 0 && (has_braces ? *end == '}' : end[0] == '%' && end[1] == '%')
               ? name
               : SLICE_NONE;
}

/* Gives the length of the $[41,42] that the text begins with, or 0. */
static size_t add_bytes(struct buf *out, const char *text)
{
    if (text[0] != '$' || text[1] != '[' || !isxdigit((unsigned char)text[2]))
        return 0;
    size_t size = 2 + strspn(text + 2, "0123456789abcdefABCDEF,");
    if (text[size] != ']')
        return 0;
    for (const char *at = text + 2; at < text + size; at += strcspn(at, ",]") + 1)
        buf_add_byte(out, (char)strtoul(at, NULL, 16));
    return size + 1;
}

static void expand(struct expansion *e, const char *text, int depth)
{
    while (*text && !ktr_stopped(e->r)) {
        size_t used = add_bytes(&e->out, text);
        struct slice name = used > 0 ? SLICE_NONE : name_at(text);
        const char *value = name.data ? value_named(e->r, name) : NULL;
        e->r->growth += value ? strlen(value) + 1 : 0;
        if (!name.data && used == 0)
            buf_add_byte(&e->out, text[used++]);
        else if (name.data && !value)
            ktr_box(e->r, "the variable %.*s has no value; give it one with --param %.*s=VALUE",
                    (int)name.size, name.data, (int)name.size, name.data);
        else if (value && (depth == DEEPEST_VARIABLE || e->r->growth > MOST_GROWTH))
            ktr_refuse(e->r, "uses the variable %.*s, whose value has no end", (int)name.size,
                       name.data);
        else if (value)
            expand(e, value, depth + 1);
        text += name.data ? name.size + 3 + (*text == '%') : used;
    }
}

const char *ktr_expand(struct ktr *r, const char *text)
{
    if (!strpbrk(text, "$%"))
        return text;
    struct expansion e = {.r = r};
    expand(&e, text, 0);
    const char *expanded = arena_copy(binder_arena(r->b), buf_slice(&e.out));
    if (strlen(expanded) != e.out.size || !text_is_utf8(buf_slice(&e.out)))
        ktr_box(r, "'%.60s' stands for bytes that are not text", text);
    buf_free(&e.out);
    return ktr_stopped(r) ? "" : expanded;
}
