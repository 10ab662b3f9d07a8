/* Kettle as a language, and what is done to a flow before it is written in it. */
#include "flow/language.h"

#include "flow/kettle_in/kettle_in.h"
#include "flow/kettle_out/writer.h"
#include "flow/rewrite/rewrite.h"

enum {
    MOST_TRIES = 6
};

/* All steps start at once, and one that writes begins by emptying its file or its table. */
static void check_overlap(struct flow *f, const struct flow_step *write)
{
    const struct dataset *d = write->dataset;
    for (size_t i = 0; i < f->step_count; i++) {
        if (f->steps[i]->kind != FLOW_READ || !dataset_same(f->steps[i]->dataset, d))
            continue;
        if (d->kind == DATASET_TABLE && write->mode == WRITE_APPEND)
            flow_remark(f, write->at, "Kettle reads %s while it adds to it", dataset_title(f, d));
        else
            refuse(f->binder, write->at,
                   "Kettle would overwrite %s while it reads it; write to another",
                   dataset_title(f, d));
    }
}

static void check_step(struct flow *f, const struct flow_step *s)
{
    if (s->kind == FLOW_STREAM)
        refuse(f->binder, s->at, "Kettle has no step that streams rows through a command");
    else if (s->kind == FLOW_DROP)
        refuse(f->binder, s->at, "Kettle cannot drop %s", dataset_title(f, s->dataset));
    else if (s->dataset && s->dataset->kind == DATASET_FILE && !s->dataset->path)
        refuse(f->binder, s->at, "%s has no path", dataset_title(f, s->dataset));
    else if (s->dataset && s->kind == FLOW_WRITE)
        check_overlap(f, s);
}

static void forget(struct kout *w)
{
    for (size_t i = 0; i < w->node_count; i++)
        buf_free(&w->nodes[i]->body);
    map_free(&w->node_names);
    map_free(&w->bound);
    map_free(&w->wishes);
    map_free(&w->results);
    buf_free(&w->notes);
}

static struct kout make_steps(struct flow *f, struct map *numbers, bool omits_numbers)
{
    struct kout w = {.flow = f, .b = f->binder, .numbers = numbers, .omits_numbers = omits_numbers};
    for (size_t i = 0; i < f->step_count && !flow_failed(f); i++)
        kout_step(&w, f->steps[i]);
    return w;
}

static void write_flow(struct flow *f, enum nesting nesting, struct buf *out)
{
    (void)nesting;
    flow_forward(f);
    flow_lower(f, LACKS_SUBQUERIES | LACKS_CONDITIONAL_JOINS | LACKS_SET_OPERATIONS |
                      LACKS_BAG_OPERATIONS | LACKS_WINDOWS | LACKS_NESTED_EXPRESSIONS |
                      LACKS_DISTINCT_SUMMARIES | LACKS_AVERAGES | HAS_NULL_KEYS | HAS_PARTITIONS |
                      HAS_AVG);
    for (size_t i = 0; i < f->step_count; i++)
        check_step(f, f->steps[i]);
    /* A row number that only carries an order which the rows keep anyway needs no step. So all are
     * left out at first, and the steps are made again with those that turn out to be used. */
    struct map numbers = {0};
    struct kout w = make_steps(f, &numbers, true);
    for (int tries = 1; w.lacks_number && !flow_failed(f); tries++) {
        forget(&w);
        w = make_steps(f, &numbers, tries < MOST_TRIES);
    }
    if (!flow_failed(f))
        kout_document(&w, out);
    forget(&w);
    map_free(&numbers);
}

const struct language kettle_language = {
    .name = "kettle",
    .title = "Kettle",
    .extension = ".ktr",
    .read = kettle_read,
    .settle = kettle_text_settle,
    .write = write_flow,
    .joins = false,
};
