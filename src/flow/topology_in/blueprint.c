/* A topology file as it is written, and where its stages are in it. */
#include "flow/topology_in/reader.h"

#include "adapters/kinds.h"
#include "base/file.h"

#include <stdlib.h>

size_t blueprint_offset(struct slice text, struct place place)
{
    size_t i = 0;
    for (int line = 1; line < place.line && i < text.size; line++) {
        const char *end = memchr(text.data + i, '\n', text.size - i);
        i = end ? (size_t)(end - text.data) + 1 : text.size;
    }
    for (int column = 1; column < place.column && i < text.size; column++)
        for (i++; i < text.size && (text.data[i] & 0xC0) == 0x80;)
            i++;
    return i;
}

static size_t place_of(const struct blueprint *p, struct place place)
{
    return p->part->base + blueprint_offset(p->part->text, place);
}

bool blueprint_open(struct blueprint *p, struct flow *f, const struct part *part)
{
    *p = (struct blueprint){.flow = f, .b = f->binder, .part = part};
    if (part->text.size > TOPOLOGY_LARGEST_FILE) {
        refuse(p->b, part->base, "a topology may have 4 MiB; split it");
        return false;
    }
    topology_parse(&p->topology, part->text, &kinds_catalog);
    struct problems *problems = &p->topology.problems;
    struct buf text = {0};
    buf_add(&text, part->text);
    if (problems->count == 0)
        document_parse(&p->document, &text, problems);
    buf_free(&text);
    if (problems->count > 0)
        refuse(p->b, place_of(p, problems->list[0].place), "%s", problems->list[0].text);
    return !flow_failed(f);
}

void blueprint_close(struct blueprint *p)
{
    topology_free(&p->topology);
    document_free(&p->document);
    map_free(&p->outputs);
}

const char *station_section(const struct station *s)
{
    return spec_is(s->spec, "role", "source") ? "sources"
           : spec_is(s->spec, "role", "sink") ? "sinks"
                                              : "processors";
}

struct station blueprint_stage(const struct blueprint *p, const char *name)
{
    const json_t *spec = json_object_get(p->topology.stages, name);
    struct station s = {.name = name, .spec = spec, .options = json_object_get(spec, "options")};
    const struct pair *entry = node_find(node_get(p->document.root, station_section(&s)), name);
    s.node = entry ? entry->value : NULL;
    s.at = entry ? place_of(p, entry->key->place) : p->part->base;
    return s;
}

const json_t *station_option(struct blueprint *p, const struct station *s, const json_t *map,
                             const char *name)
{
    const json_t *value = json_object_get(map, name);
    if (!json_is_null(value))
        return value;
    refuse(p->b, s->at, "its '%s' has a variable, whose value a flow never takes; write it out",
           name);
    return NULL;
}

const char *station_path(struct blueprint *p, const struct station *s)
{
    if (!station_option(p, s, s->options, "file"))
        return NULL;
    const char *written = node_get(s->node, "file")->text.data;
    if (strchr(written, '$') || written[0] == '~') {
        refuse(p->b, s->at, "its path has a '$' or a '~'; write it without");
        return NULL;
    }
    if (written[0] == '/' || !strchr(p->part->path, '/'))
        return binder_format(p->b, "%s", written);
    char *folder = file_folder(p->part->path), *joined = file_join(folder, written);
    const char *path = binder_format(p->b, "%s", joined);
    free(joined);
    free(folder);
    return path;
}

void station_check_url(struct blueprint *p, const struct station *s)
{
    const struct node *url = node_get(node_get(s->node, "postgres"), "url");
    const char *written = url && url->text.data ? url->text.data : "";
    p->url = p->url ? p->url : written;
    if (strcmp(p->url, written) != 0)
        refuse(p->b, s->at,
               "its 'url' is not that of the stages before it, and a flow has one database");
}
