/* XML as a tree, and as text. Namespaces are not resolved, and entities cannot be declared. */
#ifndef ETL_FLOW_XML_H
#define ETL_FLOW_XML_H

#include "flow/flow.h"

struct xml {
    const char *name;
    const char *text; /* all that is directly in it; empty if nothing is */
    struct traits attributes;
    struct xml *first, *next; /* its first child, and the sibling after it */
    size_t at;
    bool is_seen; /* for readers, to find what they have not looked at */
};

/* The root, in the flow's arena. NULL if the flow is refused. */
struct xml *xml_parse(struct flow *f, const struct part *part);

/* The first child of that name, or the next sibling of the same; or NULL. They take NULL, and mark
 * what they give as seen. */
struct xml *xml_child(const struct xml *parent, const char *name);
struct xml *xml_again(const struct xml *x);
/* The text of such a child; NULL if there is none. */
const char *xml_text(const struct xml *parent, const char *name);

#define XML_EACH(child, parent, name)                                                              \
    for (struct xml * (child) = xml_child((parent), (name)); (child); (child) = xml_again(child))

/* Writes an element on each line. Text that XML cannot hold, such as most control characters, sets
 * `has_failed`. */
struct xml_writer {
    struct buf *out;
    int depth;
    bool has_failed;
};

/* `attributes` has names and values in turn and ends with NULL, or is NULL. One whose value is NULL
 * is left out. */
void xml_open(struct xml_writer *w, const char *name, const char *const *attributes);
void xml_close(struct xml_writer *w, const char *name);
/* `text` may be NULL. */
void xml_element(struct xml_writer *w, const char *name, const char *const *attributes,
                 const char *text);
static inline void xml_put(struct xml_writer *w, const char *name, const char *text)
{
    xml_element(w, name, NULL, text);
}

#define XML_ATTRIBUTES(...) ((const char *const[]){__VA_ARGS__, NULL})

#endif
