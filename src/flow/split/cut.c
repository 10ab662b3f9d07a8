/* Writes the piece of each slot. */
#include "flow/split/cutter.h"

#include "base/text.h"
#include "flow/sql_in/traits.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    LONGEST_TITLE = 60
};

/* A piece in the making. */
struct maker {
    struct cutter *cutter;
    size_t slot;
    const struct language *engine;
    struct piece piece;
    struct piece_needs needs;
    const char *stem;
    struct buf before, after; /* for psql */
};

static struct slice keep_text(struct flow *f, struct buf *text)
{
    struct slice kept = {arena_copy(binder_arena(f->binder), buf_slice(text)), text->size};
    buf_free(text);
    return kept;
}

static const char *whole_path(const struct cutter *c, const char *path)
{
    return *path == '/' ? path : binder_format(c->flow->binder, "%s/%s", c->directory, path);
}

/* Steps */

static void add_own_step(struct maker *m, struct flow *excerpt, const struct flow_step *s)
{
    struct flow_step *twin = excerpt_copy(excerpt, s);
    if (m->engine == &postgres_language)
        trait_set(excerpt, &twin->traits, TRAIT_IN_TRANSACTION, "yes");
    bool is_shown = s->kind == FLOW_WRITE && s->dataset->kind == DATASET_CONSOLE;
    m->piece.shows |= is_shown;
    m->piece.is_repeatable &=
        is_shown || s->kind == FLOW_READ || (s->kind == FLOW_QUERY && !s->view);
    m->needs.has_tables |= split_uses_table(s) || s->view;
}

static void add_crossing(struct maker *m, struct flow *excerpt, const struct crossing *x)
{
    const struct border *b = &x->border;
    bool is_import = x->to == m->slot;
    const struct dataset *d = (is_import ? border_import : border_export)(excerpt, m->engine, b);
    m->needs.has_scratch |= b->engine == &sqlite_language;
    if (m->engine == &postgres_language && is_import)
        psql_add_loading(m->cutter, x, d, &m->before);
    else if (m->engine == &postgres_language)
        psql_add_copy(excerpt, d, "TO", b->path, &m->after);
    else if (m->engine == &pig_language && !is_import)
        *APPEND(excerpt->binder, m->needs.made, m->needs.made_count) = b->path;
}

static struct flow *gather_steps(struct maker *m)
{
    const struct cutter *c = m->cutter;
    const struct crossing *end = c->crossings + c->crossing_count;
    struct flow *excerpt = excerpt_new(c->flow);
    m->needs = (struct piece_needs){0};
    for (const struct crossing *x = c->crossings; x < end; x++)
        if (x->to == m->slot)
            add_crossing(m, excerpt, x);
    for (size_t i = 0; i < c->flow->step_count; i++)
        if (c->places[i] == m->slot ||
            map_find(&c->slots[m->slot].repeated, ADDRESS_KEY(c->flow->steps[i])))
            add_own_step(m, excerpt, c->flow->steps[i]);
    for (const struct crossing *x = c->crossings; x < end; x++)
        if (x->from == m->slot)
            add_crossing(m, excerpt, x);
    /* Kettle's scripts change to its own folder. */
    for (size_t i = 0; m->engine == &kettle_language && i < excerpt->step_count; i++)
        if (excerpt->steps[i]->dataset && excerpt->steps[i]->dataset->path)
            excerpt->steps[i]->dataset->path = whole_path(c, excerpt->steps[i]->dataset->path);
    return excerpt;
}

static bool does_something(const struct flow *excerpt)
{
    for (size_t i = 0; i < excerpt->step_count; i++) {
        const struct flow_step *s = excerpt->steps[i];
        if (s->view || (s->kind != FLOW_READ && s->kind != FLOW_QUERY))
            return true;
    }
    return false;
}

/* `flow run` puts all its files in place together, so one more tells whether it got that far. */
static void add_receipt(struct maker *m, struct flow *excerpt)
{
    struct dataset *d = dataset_new(excerpt, DATASET_FILE, "receipt");
    d->path = m->piece.receipt =
        binder_format(excerpt->binder, "%s/%s.receipt", m->cutter->work, m->piece.name);
    d->style = "csv";
    dataset_add_field(excerpt, d, "done", declared_plain(TYPE_BOOLEAN));
    flow_write(excerpt, "receipt", NULL, d, WRITE_REPLACE, 0);
}

/* Names */

static void name_piece(struct maker *m, size_t number)
{
    const struct cutter *c = m->cutter;
    struct buf title = {0};
    const char *last = NULL;
    for (size_t i = 0; i < c->flow->step_count; i++) {
        if (c->places[i] != m->slot)
            continue;
        last = c->flow->steps[i]->name;
        if (title.size <= LONGEST_TITLE) {
            buf_format(&title, "%s", title.size > 0 ? ", " : "");
            text_escape(&title, slice_of(last));
            buf_format(&title, "%s", title.size > LONGEST_TITLE ? "..." : "");
        }
    }
    m->piece.title = last ? keep_text(c->flow, &title).data : "rows from one engine to the next";
    m->stem = binder_format(c->flow->binder, "%02zu-%s", number,
                            last ? split_word(c->flow, last) : "glue");
    m->piece.name = binder_format(c->flow->binder, "%s%s", m->stem, m->engine->extension);
}

/* Texts */

/* What etlctl makes of SQLite's text rests on the types in a database, which is not yet there. */
static bool can_be_read(const struct maker *m)
{
    struct error ignored;
    struct flow *f =
        m->engine == &sqlite_language ? NULL : flow_new(m->cutter->whole->dictionary, &ignored);
    bool can = f && flow_read_part(f, flow_take_part(f, m->piece.name, m->engine, m->piece.text)) &&
               !flow_black_box(f, NULL);
    flow_free(f);
    return can;
}

static void write_twin(struct maker *m)
{
    struct flow *excerpt = gather_steps(m);
    struct buf text = {0};
    excerpt_write(excerpt, &xlm_language, &text);
    m->piece.twin = keep_text(excerpt, &text);
    m->piece.twin_name = binder_format(excerpt->binder, "%s.xlm", m->stem);
    excerpt_free(excerpt);
}

static void write_text(struct maker *m, struct flow *excerpt)
{
    struct flow *whole = m->cutter->whole;
    struct buf text = {0};
    if (m->engine == &xlm_language && !m->piece.is_repeatable)
        add_receipt(m, excerpt);
    excerpt_write(excerpt, m->engine, &text);
    for (size_t i = 0; i < excerpt->remark_count; i++)
        flow_remark(whole, excerpt->remarks[i].at, "%s", excerpt->remarks[i].text);
    m->piece.text = keep_text(whole, &text);
    if (m->engine == &postgres_language) {
        psql_add_transaction(buf_slice(&m->before), m->piece.text, buf_slice(&m->after), &text);
        m->piece.text = keep_text(whole, &text);
    } else if (m->engine != &xlm_language && !flow_failed(whole) && !can_be_read(m)) {
        write_twin(m);
    }
}

static void keep_part(struct maker *m, const struct flow_step *box)
{
    struct flow *f = m->cutter->whole;
    struct buf text = {0};
    if (!engine_named(m->engine->name))
        refuse(f->binder, box->at, "%s cannot be part of a hybrid flow: %s", box->what, box->why);
    flow_remark(f, box->at, "%s is a black box, so %s is kept as it is, and needs %s itself",
                box->what, box->part->path, m->engine->title);
    flow_add_kept_text(f, box->part, &text);
    m->piece.text = keep_text(f, &text);
    text_escape(&text, slice_of(box->part->path));
    m->piece.title = binder_format(f->binder, "%s as it is", keep_text(f, &text).data);
    m->piece.is_kept = m->piece.shows = true;
    m->piece.is_repeatable = false;
}

static void add_piece(struct cutter *c, size_t slot, struct cut *cut)
{
    struct maker m = {.cutter = c, .slot = slot, .engine = c->slots[slot].engine};
    m.piece = (struct piece){.engine = m.engine, .is_repeatable = true};
    name_piece(&m, cut->count + 1);
    if (c->slots[slot].box) {
        keep_part(&m, c->slots[slot].box);
    } else {
        struct flow *excerpt = gather_steps(&m);
        if (does_something(excerpt))
            write_text(&m, excerpt);
        excerpt_free(excerpt);
    }
    if (m.piece.text.data) {
        m.piece.command = cutter_command(c, &m.piece, &m.needs);
        cut->needs_server |= m.engine == &postgres_language;
        *APPEND(c->flow->binder, cut->pieces, cut->count) = m.piece;
    }
    buf_free(&m.before);
    buf_free(&m.after);
}

bool flow_cut(struct flow *f, const struct cut_request *request, struct cut *cut)
{
    *cut = (struct cut){0};
    char *directory = getcwd(NULL, 0);
    if (!directory)
        refuse(f->binder, 0, "the working directory is gone; change to another");
    if (flow_failed(f)) {
        free(directory);
        return false;
    }
    const char *folder = request->folder;
    struct cutter c = {
        .whole = f,
        .request = request,
        .home = request->home ? request->home : split_home(f, request->db, false),
        .directory = directory,
        .folder = binder_format(f->binder, "%s%s", strchr("-~", *folder) ? "./" : "", folder)};
    c.work = binder_format(f->binder, "%s/work", c.folder);
    cutter_schedule(&c);
    for (size_t i = 0; i < c.slot_count; i++) {
        if (c.slots[i].engine && !flow_failed(f))
            add_piece(&c, i, cut);
        map_free(&c.slots[i].repeated);
    }
    cut->prelude = cutter_prelude(&c, cut);
    map_free(&c.index);
    excerpt_free(c.flow);
    free(directory);
    return !flow_failed(f);
}
