/* Holds each output of a translation against that of the reference. */
#include "flow/run/check/checker.h"

#include "base/text.h"

#include <stdarg.h>

void check_say(struct buf *out, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    text_escape(out, slice_of(text));
}

/* Rows as they are once a file has held them; or NULL if its layout cannot give them back. */
static struct dataset *through_file(struct flow *f, const struct dataset *file,
                                    const struct dataset *rows)
{
    struct drafts drafts = {.is_rehearsal = true};
    struct row_source listed = source_listed(rows);
    struct error err;
    struct dataset *kept = NULL;
    if (rows->field_count == file->field_count && drafts_drop(&drafts, file, &err) &&
        drafts_write(&drafts, file, WRITE_REPLACE, source_fitted(&listed, file), &err))
        kept = check_gather(f, drafts_rows(&drafts, file), &err);
    drafts_free(&drafts);
    return kept && kept->row_count == rows->row_count ? kept : NULL;
}

static bool is_read(const struct checker *c, const struct dataset *d)
{
    for (size_t i = 0; i < c->input_count; i++)
        if (dataset_same(c->inputs[i].dataset, d))
            return c->inputs[i].step->kind == FLOW_READ;
    return false;
}

/* A file is judged by what is read from it. Where the flow itself writes a file, what that layout
 * loses, such as digits to a mask, is not held against the translation. */
static bool take_file(struct check_trial *t, const struct output *o, const struct dataset *file,
                      struct comparison *c)
{
    struct flow *f = t->translation->flow;
    if (o->written && o->written->row_count != o->rows->row_count &&
        !is_read(t->checker, o->dataset))
        c->wanted = o->written;
    if (o->dataset->kind == DATASET_FILE) {
        const struct dataset *wanted = through_file(f, file, c->wanted);
        const struct dataset *pool = c->pool ? through_file(f, file, c->pool) : NULL;
        if (!wanted)
            return true;
        c->wanted = wanted;
        c->pool = pool ? pool : c->pool;
    }
    struct error err;
    c->got = check_gather(f, drafts_rows(&t->rehearsal->runner.drafts, file), &err);
    if (!c->got)
        check_say(&t->why, "cannot be read: %s", err.text);
    return c->got != NULL;
}

static bool has_output(struct check_trial *t, size_t index, size_t results)
{
    const struct output *o = &t->checker->expected.list[index];
    const struct dataset *d = t->translation->outputs[index];
    struct comparison c = {.wanted = o->rows,
                           .got = t->rows ? t->rows[index] : NULL,
                           .pool = o->ties.pool,
                           .blurs = o->blurs,
                           .allowed = t->allowed,
                           .in_order =
                               d->kind != DATASET_TABLE && o->dataset->kind != DATASET_TABLE};
    if (t->rehearsal) {
        const struct output *got = check_find_output(&t->rehearsal->outputs, d, results);
        c.got = got && !got->is_dropped ? got->rows : NULL;
    }
    if (!c.got) {
        buf_add(&t->why, SLICE_LITERAL("is not written"));
        return o->writes == 0 && o->rows->row_count == 0;
    }
    if (d->kind == DATASET_FILE && t->rehearsal && !take_file(t, o, d, &c))
        return false;
    c.ties = o->ties.count > 0 && o->ties.count == c.wanted->row_count ? &o->ties : NULL;
    return check_compare(t->translation->flow, &c, &t->why);
}

static bool has_nothing_else(struct check_trial *t, size_t results)
{
    const struct checker *c = t->checker;
    const struct outputs *got = &t->rehearsal->outputs;
    for (const struct output *o = got->list; o < got->list + got->count; o++) {
        bool is_wanted = o->is_dropped || (o->dataset->kind == DATASET_CONSOLE && results > 0);
        results -= o->dataset->kind == DATASET_CONSOLE && results > 0;
        for (size_t i = 0; i < c->expected.count; i++)
            is_wanted |= !c->expected.list[i].is_dropped &&
                         dataset_same(t->translation->outputs[i], o->dataset);
        /* It may make sure that the table of an input exists. */
        for (size_t i = 0; o->writes == 0 && i < c->input_count; i++)
            is_wanted |= o->step->mode == WRITE_APPEND &&
                         dataset_same(t->translation->inputs[i], o->dataset);
        /* A language with no views may store their rows. */
        for (size_t i = 0; i < c->flow->step_count; i++)
            is_wanted |= c->flow->steps[i]->view && o->dataset->kind != DATASET_CONSOLE;
        if (!is_wanted) {
            check_say(&t->why, "DIFFERS: it also writes %s", dataset_title(c->flow, o->dataset));
            return false;
        }
    }
    return true;
}

bool check_agrees(struct check_trial *t)
{
    struct checker *c = t->checker;
    size_t results = 0;
    for (size_t i = 0; i < c->expected.count; i++) {
        const struct output *o = &c->expected.list[i];
        check_say(&t->why, "DIFFERS: %s ", check_title(c->flow, o));
        if (!o->is_dropped && !o->is_partial && !has_output(t, i, results)) {
            if (c->has_inner_limit)
                buf_format(&t->why, "\n    a LIMIT within the flow may take other rows where its "
                                    "order has ties; if so, sort by more columns");
            return false;
        }
        results += t->translation->outputs[i]->kind == DATASET_CONSOLE;
        t->why.size = 0;
    }
    if (t->rehearsal && !has_nothing_else(t, results))
        return false;
    buf_add(&t->why, SLICE_LITERAL("same"));
    return true;
}
