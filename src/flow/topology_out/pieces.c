/* The steps that are not streamed, as sources that run when their input is complete. Each part of
 * the flow is a piece, unless it shares more with another than a store that it reads. */
#include "flow/topology_out/writer.h"

#include "base/units.h"
#include "flow/compose/connector.h"
#include "flow/files/style.h"

struct step_list {
    struct flow_step **list;
    size_t count;
};

struct cutter {
    struct topology_writer *writer;
    struct step_list rest;
    size_t reach; /* the first of them that the steps in hand cannot do without */
    struct step_list piece;
    struct name_list after;
    const char *last;  /* the piece before, or NULL */
    const char *clock; /* the source that stands for inputs which pieces read, or NULL */
};

static bool is_staged(const struct step_mark *m)
{
    return m->is_streamed && !m->is_in_piece;
}

static void wait_for(struct cutter *c, const char *stage)
{
    for (size_t i = 0; i < c->after.count; i++)
        if (c->after.list[i] == stage)
            return;
    topw_list(c->writer, &c->after, stage);
}

/* A piece reads an input for itself, even if stages do too. */
static bool claim_read(void *context, struct flow_step *input)
{
    topw_mark(context, input)->is_in_piece |= input->kind == FLOW_READ;
    return true;
}

static bool note_reach(void *context, struct flow_step *input)
{
    struct cutter *c = context;
    const struct step_mark *m = topw_mark(c->writer, input);
    c->reach = is_staged(m) ? c->reach : MIN(c->reach, m->position);
    return true;
}

static bool must_share(struct topology_writer *w, const struct flow_step *earlier,
                       const struct flow_step *later)
{
    if (earlier->view && (later->view || topw_changes(later)))
        return w->url && (later->view || later->dataset->kind == DATASET_TABLE);
    if (!earlier->dataset || !later->dataset)
        return false;
    if (topw_changes(later))
        return topw_meets(later->dataset, earlier->dataset);
    /* With no database, a table lasts for one run. */
    return !w->url && topw_changes(earlier) && later->dataset->kind == DATASET_TABLE &&
           dataset_same(earlier->dataset, later->dataset);
}

/* For each step, whether a piece begins there. */
static bool *find_cuts(struct cutter *c)
{
    struct topology_writer *w = c->writer;
    struct flow_step **steps = c->rest.list;
    bool *begins = binder_new(w->binder, c->rest.count + 1, sizeof *begins);
    c->reach = c->rest.count;
    for (size_t k = c->rest.count; k-- > 0;) {
        flow_visit_inputs(w->flow, steps[k], note_reach, c);
        for (size_t i = 0; i < MIN(k, c->reach); i++)
            if (must_share(w, steps[i], steps[k]))
                c->reach = i;
        begins[k] = k == 0 || (c->reach >= k && steps[k]->part != steps[k - 1]->part);
    }
    begins[c->rest.count] = true;
    return begins;
}

/* Gives a streamed step a sink, and makes it a read of what that has stored. */
static void store_rows(struct topology_writer *w, struct flow_step *s)
{
    struct step_mark *m = topw_mark(w, s);
    m->sink = topw_claim(w, binder_format(w->binder, "%s_rows", s->name));
    const char *path = binder_format(w->binder, ".etl/%s/flow-rows/%s.jsonl", w->name, m->sink);
    topw_stage(w, SECTION_SINKS, m->sink, NULL);
    topw_names(w, "from", m->rows.inputs);
    topw_text(w, "file", path);
    s->kind = FLOW_READ;
    s->plan = NULL;
    s->command = NULL;
    s->feed = NULL;
    s->dataset = topw_lines(w, topw_inside(w, path), s->columns, s->column_count);
    s->dataset->style = handover_style.name;
}

static bool take_input(void *context, struct flow_step *input)
{
    struct cutter *c = context;
    struct step_mark *m = topw_mark(c->writer, input);
    if (!is_staged(m))
        return true;
    if (!m->sink)
        store_rows(c->writer, input);
    size_t waits = c->after.count;
    wait_for(c, m->sink);
    if (c->after.count > waits)
        *APPEND(c->writer->binder, c->piece.list, c->piece.count) = input;
    return true;
}

/* Waits for the sinks that write what it reads. Gives whether that has rows from outside. */
static bool take_read(struct cutter *c, const struct flow_step *read)
{
    struct topology_writer *w = c->writer;
    bool is_outside = read->dataset->kind != DATASET_ROWS;
    for (struct flow_step **s = w->flow->steps; *s != read; s++) {
        if ((*s)->kind != FLOW_WRITE || !topw_meets((*s)->dataset, read->dataset))
            continue;
        if (topw_mark(w, *s)->is_streamed)
            wait_for(c, topw_mark(w, *s)->sink);
        is_outside &= (*s)->mode == WRITE_APPEND || !dataset_same((*s)->dataset, read->dataset);
    }
    return is_outside;
}

/* A foreign key or a trigger may need the rows of any table that is written earlier. */
static void wait_for_tables(struct cutter *c, const struct flow_step *last)
{
    for (struct flow_step **s = c->writer->flow->steps; *s != last; s++)
        if ((*s)->kind == FLOW_WRITE && (*s)->dataset->kind == DATASET_TABLE &&
            topw_mark(c->writer, *s)->is_streamed)
            wait_for(c, topw_mark(c->writer, *s)->sink);
}

static void save_result(struct topology_writer *w, struct flow_step *s)
{
    struct flow_step shape = {.kind = FLOW_READ, .dataset = s->dataset};
    flow_list_columns(w->flow, &shape);
    const char *path = topw_inside(w, topw_result(w, s, topw_claim(w, s->name)));
    s->dataset = topw_lines(w, path, shape.columns, shape.column_count);
    s->mode = WRITE_REPLACE;
}

/* The pieces after this one follow it, so they need not wait for the clock themselves. */
static void wait_for_clock(struct cutter *c)
{
    c->clock = topw_claim(c->writer, "refresh");
    topw_stage(c->writer, SECTION_SOURCES, c->clock,
               "Nothing watches what pieces read for themselves: poll this, or give it `every`.");
    topw_line(c->writer, "run: echo now");
    wait_for(c, c->clock);
}

static const char *piece_name(struct topology_writer *w, const struct part *part)
{
    const char *path = part ? part->path : "rest", *slash = strrchr(path, '/');
    return topw_claim(w, slash ? slash + 1 : path);
}

static const char *longer_period(const char *x, const char *y)
{
    int64_t first = 0, second = 0;
    return !x || (y && units_parse_duration(x, &first) && units_parse_duration(y, &second) &&
                  second > first)
               ? y
               : x;
}

static void add_piece(struct cutter *c, struct flow_step **steps, size_t count)
{
    struct topology_writer *w = c->writer;
    bool is_kept = false, has_db = false, reads_outside = false;
    const char *period = NULL;
    c->piece = (struct step_list){0};
    c->after = (struct name_list){0};
    for (size_t i = 0; i < count; i++) {
        struct flow_step *s = steps[i];
        const struct dataset *d = s->dataset;
        flow_visit_inputs(w->flow, s, take_input, c);
        *APPEND(w->binder, c->piece.list, c->piece.count) = s;
        reads_outside |= s->kind == FLOW_BLACK_BOX || (s->kind == FLOW_READ && take_read(c, s));
        is_kept |= s->kind == FLOW_BLACK_BOX;
        has_db |= w->url && (s->view || (d && d->kind == DATASET_TABLE && !d->path) ||
                             topw_is_for(s, &postgres_language));
        period = longer_period(period, trait(&s->traits, TRAIT_CONNECTOR_PERIOD));
    }
    topw_make_repeatable(w, steps, count);
    for (size_t i = 0; !is_kept && i < count; i++)
        if (steps[i]->kind == FLOW_WRITE && steps[i]->dataset->kind == DATASET_CONSOLE)
            save_result(w, steps[i]);
    if (has_db || is_kept)
        wait_for_tables(c, steps[count - 1]);
    if (c->last)
        wait_for(c, c->last);
    if (!c->clock && (reads_outside || c->after.count == 0))
        wait_for_clock(c);

    const char *name = c->last = piece_name(w, steps[count - 1]->part);
    const char *command = is_kept ? topw_kept(w, name, steps, count, &has_db)
                                  : topw_runner(w, name, c->piece.list, c->piece.count, has_db);
    topw_stage(w, SECTION_PIECES, name, "A piece: each run replaces what the last has written.");
    topw_names(w, "after", c->after);
    if (period)
        topw_text(w, "at_most_every", period);
    topw_command(w, "run", command, has_db);
}

void topw_pieces(struct topology_writer *w)
{
    struct flow *f = w->flow;
    struct cutter c = {.writer = w};
    for (size_t i = f->step_count; i-- > 0;) {
        struct step_mark *m = topw_mark(w, f->steps[i]);
        m->is_in_piece |= !m->is_streamed;
        if (m->is_in_piece)
            flow_visit_inputs(f, f->steps[i], claim_read, w);
    }
    for (size_t i = 0; i < f->step_count; i++) {
        struct step_mark *m = topw_mark(w, f->steps[i]);
        m->position = c.rest.count;
        if (m->is_in_piece)
            *APPEND(w->binder, c.rest.list, c.rest.count) = f->steps[i];
    }
    const bool *begins = find_cuts(&c);
    for (size_t first = 0, end = 1; end <= c.rest.count && !flow_failed(f); end++) {
        if (begins[end]) {
            add_piece(&c, c.rest.list + first, end - first);
            first = end;
        }
    }
}
