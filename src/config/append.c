/* Stages that etlctl makes itself. They are checked and linked as those of the file are. */
#include "base/spec.h"
#include "config/stage.h"
#include "config/topology.h"

#include <stdlib.h>

static json_t *append_checked(json_t *stages, const char *topology, struct draft *d,
                              const struct catalog *catalog)
{
    const char *name = d->entry->key->text.data;
    d->options = json_object();
    const struct kind *kind = stage_check(d, catalog);
    json_t *spec = json_pack("{ss ss ss ss? ss so}", "name", name, "id", name, "role",
                             stage_role_name(d->role), "kind", kind ? kind->name : NULL, "folder",
                             d->checker->folder, "options", d->options);
    json_t *top = json_pack("{ss}", "name", topology);
    bool is_linked = d->checker->problems->count == 0 && graph_append(stages, spec, d, top);
    json_decref(top);
    json_decref(spec);
    return is_linked ? spec : NULL;
}

json_t *topology_append(json_t *stages, const char *topology, const char *name,
                        const json_t *written, const struct catalog *catalog, struct error *err)
{
    char *options = json_dumps(written, 0);
    struct buf text = {0};
    buf_format(&text, "%s: %s\n", name, options);
    struct problems problems = {0};
    struct document document;
    document_parse(&document, &text, &problems);
    const json_t *first = json_object_iter_value(json_object_iter(stages));
    struct checker c = {&problems, spec_string(first, "folder"), json_object(), true, false};
    struct draft d = {
        .checker = &c, .role = ROLE_PROCESSOR, .entry = node_find(document.root, name)};
    json_t *spec = d.entry ? append_checked(stages, topology, &d, catalog) : NULL;
    if (!spec)
        error_set(err, "%s", problems.count > 0 ? problems.list[0].text : "it cannot be named so");
    json_decref(c.hidden);
    document_free(&document);
    problems_free(&problems);
    buf_free(&text);
    free(options);
    return spec;
}
