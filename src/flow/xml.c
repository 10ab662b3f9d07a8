#include "flow/xml.h"

#include <expat.h>

enum {
    DEEPEST = 1000
};

struct open_element {
    struct xml *element, *last_child;
    size_t text_start;
};

struct parse {
    struct flow *flow;
    const struct part *part;
    XML_Parser parser;
    struct open_element open[DEEPEST]; /* the first is the document */
    size_t depth;
    struct buf text; /* of the open elements */
};

static size_t here(const struct parse *p)
{
    XML_Index index = XML_GetCurrentByteIndex(p->parser);
    return p->part->base + (size_t)MAX(index, 0);
}

static void give_up(struct parse *p, const char *reason)
{
    refuse(p->flow->binder, here(p), "%s", reason);
    XML_StopParser(p->parser, XML_FALSE);
}

static void on_start(void *context, const char *name, const char **attributes)
{
    struct parse *p = context;
    if (p->depth + 1 == DEEPEST) {
        give_up(p, "the XML is nested too deeply");
        return;
    }
    struct binder *b = p->flow->binder;
    struct xml *x = binder_new(b, 1, sizeof *x);
    *x = (struct xml){.name = arena_copy(binder_arena(b), slice_of(name)), .at = here(p)};
    for (; *attributes; attributes += 2)
        *APPEND(b, x->attributes.list, x->attributes.count) =
            (struct trait){arena_copy(binder_arena(b), slice_of(attributes[0])),
                           arena_copy(binder_arena(b), slice_of(attributes[1]))};
    struct open_element *parent = &p->open[p->depth];
    *(parent->last_child ? &parent->last_child->next : &parent->element->first) = x;
    parent->last_child = x;
    p->open[++p->depth] = (struct open_element){.element = x, .text_start = p->text.size};
}

static void on_end(void *context, const char *name)
{
    (void)name;
    struct parse *p = context;
    if (flow_failed(p->flow))
        return;
    const struct open_element *top = &p->open[p->depth--];
    top->element->text =
        arena_copy(binder_arena(p->flow->binder), slice_from(buf_slice(&p->text), top->text_start));
    p->text.size = top->text_start;
}

static void on_text(void *context, const char *text, int size)
{
    buf_add(&((struct parse *)context)->text, (struct slice){text, (size_t)size});
}

static void on_doctype(void *context, const char *name, const char *system_id,
                       const char *public_id, int has_subset)
{
    (void)name, (void)public_id;
    if (system_id || has_subset)
        give_up(context, "a DOCTYPE with declarations is not supported; remove it");
}

struct xml *xml_parse(struct flow *f, const struct part *part)
{
    struct xml document = {0};
    struct parse p = {.flow = f, .part = part, .parser = XML_ParserCreate("UTF-8")};
    if (!p.parser) {
        refuse(f->binder, part->base, "there is no memory to read the XML");
        return NULL;
    }
    p.open[0].element = &document;
    XML_SetUserData(p.parser, &p);
    XML_SetElementHandler(p.parser, on_start, on_end);
    XML_SetCharacterDataHandler(p.parser, on_text);
    XML_SetStartDoctypeDeclHandler(p.parser, on_doctype);
    if (XML_Parse(p.parser, part->text.data, (int)part->text.size, XML_TRUE) != XML_STATUS_OK)
        refuse(f->binder, here(&p), "this is not valid XML (%s); mend the file, or save it again",
               XML_ErrorString(XML_GetErrorCode(p.parser)));
    XML_ParserFree(p.parser);
    buf_free(&p.text);
    return flow_failed(f) ? NULL : document.first;
}

static struct xml *first_named(struct xml *x, const char *name)
{
    while (x && strcmp(x->name, name) != 0)
        x = x->next;
    if (x)
        x->is_seen = true;
    return x;
}

struct xml *xml_child(const struct xml *parent, const char *name)
{
    return parent ? first_named(parent->first, name) : NULL;
}

struct xml *xml_again(const struct xml *x)
{
    return x ? first_named(x->next, x->name) : NULL;
}

const char *xml_text(const struct xml *parent, const char *name)
{
    const struct xml *child = xml_child(parent, name);
    return child ? child->text : NULL;
}

static void add_escaped(struct xml_writer *w, const char *text, bool in_attribute)
{
    for (; *text; text++) {
        unsigned char c = (unsigned char)*text;
        bool is_space = c == '\t' || c == '\n' || c == '\r';
        w->has_failed |= (c < ' ' && !is_space) || strncmp(text, "\xef\xbf\xbe", 3) == 0 ||
                         strncmp(text, "\xef\xbf\xbf", 3) == 0;
        if (c == '&' || c == '<' || c == '>')
            buf_format(w->out, "&%s;", c == '&' ? "amp" : c == '<' ? "lt" : "gt");
        else if (c == '\r' || (in_attribute && (is_space || c == '"')))
            buf_format(w->out, "&#%d;", c);
        else
            buf_add_byte(w->out, *text);
    }
}

static void add_tag(struct xml_writer *w, const char *opening, const char *name,
                    const char *const *attributes)
{
    buf_format(w->out, "%*s%s%s", 2 * w->depth, "", opening, name);
    for (; attributes && *attributes; attributes += 2) {
        if (!attributes[1])
            continue;
        buf_format(w->out, " %s=\"", attributes[0]);
        add_escaped(w, attributes[1], true);
        buf_add_byte(w->out, '"');
    }
}

void xml_open(struct xml_writer *w, const char *name, const char *const *attributes)
{
    add_tag(w, "<", name, attributes);
    buf_add(w->out, SLICE_LITERAL(">\n"));
    w->depth++;
}

void xml_close(struct xml_writer *w, const char *name)
{
    w->depth--;
    add_tag(w, "</", name, NULL);
    buf_add(w->out, SLICE_LITERAL(">\n"));
}

void xml_element(struct xml_writer *w, const char *name, const char *const *attributes,
                 const char *text)
{
    add_tag(w, "<", name, attributes);
    if (!text || !*text) {
        buf_add(w->out, SLICE_LITERAL("/>\n"));
        return;
    }
    buf_add_byte(w->out, '>');
    add_escaped(w, text, false);
    buf_format(w->out, "</%s>\n", name);
}
