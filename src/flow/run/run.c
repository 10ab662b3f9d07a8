/* A run whose effects stay. Results are held back until the end, so that a reader who goes away
 * cannot cut the run short, and so that none is printed in part. */
#include "flow/run/run.h"

#include "base/file.h"
#include "flow/files/csv.h"
#include "flow/run/packing.h"

#include <signal.h>
#include <unistd.h>

enum {
    MOST_BUFFERED = 1 << 20
};

struct console {
    struct csv_form form;
    const struct dataset *shape;
    struct buf text;
    int spool;             /* has what comes before `text`; or -1 */
    int64_t spooled, done; /* bytes in it; and in all, up to the end of the last whole result */
};

static bool show_row(void *context, const struct value *row, struct error *err)
{
    struct console *c = context;
    if (c->shape->field_count > 0)
        csv_add_row(&c->text, c->shape, row, c->form);
    if (c->text.size < MOST_BUFFERED)
        return true;
    if ((c->spool < 0 && (c->spool = packing_scratch(NULL, err)) < 0) ||
        !file_write(c->spool, buf_slice(&c->text), "a temporary file", err))
        return false;
    c->spooled += (int64_t)c->text.size;
    c->text.size = 0;
    return true;
}

static bool show_result(void *context, const struct flow_step *s, struct row_source *rows,
                        struct error *err)
{
    struct console *c = context;
    if (!rows || s->dataset->kind != DATASET_CONSOLE)
        return true;
    c->shape = s->dataset;
    if (c->done > 0)
        buf_add_byte(&c->text, '\n');
    csv_add_header(&c->text, c->shape, c->form);
    if (!source_pour(*rows, show_row, c, err))
        return false;
    c->done = c->spooled + (int64_t)c->text.size;
    return true;
}

static bool print_results(struct console *c, struct error *err)
{
    if (c->done < c->spooled)
        c->text.size = 0;
    else
        c->text.size = (size_t)(c->done - c->spooled);
    return (c->spool < 0 ||
            (file_truncate(c->spool, MIN(c->done, c->spooled), "a temporary file", err) &&
             packing_copy(c->spool, STDOUT_FILENO, "to stdout", err))) &&
           file_write(STDOUT_FILENO, buf_slice(&c->text), "to stdout", err);
}

static void tell_of_losses(const struct runner *r)
{
    struct buf names = {0};
    size_t count = 0, at = 0;
    for (const struct held_table *t = r->held; t < r->held + r->held_count; t++) {
        if (t->relation && t->filled_at) {
            buf_format(&names, "%s%s", count++ > 0 ? ", " : "", t->dataset->name);
            at = at ? at : t->filled_at;
        }
    }
    if (count > 0)
        flow_remark(r->flow, at,
                    "the table%s %s %s lost at the end of the run; add --db to keep %s",
                    count > 1 ? "s" : "", buf_string(&names), count > 1 ? "are" : "is",
                    count > 1 ? "them" : "it");
    buf_free(&names);
}

/* No signal that can wait comes between the commit and the renames. */
static bool make_lasting(struct runner *r, struct error *err)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    bool ok = drafts_prepare(&r->drafts, err) &&
              (!r->tables || flow_db_run(r->tables, "COMMIT", err)) &&
              drafts_publish(&r->drafts, err);
    drafts_free(&r->drafts);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return ok;
}

bool flow_run(struct flow *f, struct flow_db *db)
{
    struct error err;
    struct console c = {
        .form = {.delimiter = ',', .is_shown = true, .escapes = isatty(STDOUT_FILENO)},
        .spool = -1};
    bool is_remote = db && db->dialect == SQL_POSTGRES;
    struct runner r = {.flow = f,
                       .work = is_remote ? db : flow_db_private(SQL_HOSTED, &err),
                       .tables = db,
                       .watch = show_result,
                       .context = &c};
    if (!r.work || (runner_go(&r) && !make_lasting(&r, &err)))
        refuse(f->binder, 0, "%s", err.text);
    tell_of_losses(&r);
    runner_free(&r);
    if (!is_remote)
        flow_db_close(r.work);
    if (!print_results(&c, &err))
        refuse(f->binder, 0, "%s", err.text);
    file_release(&c.spool);
    buf_free(&c.text);
    return !flow_failed(f);
}
