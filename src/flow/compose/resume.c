/* A run that commits at checkpoints. An empty file in the working directory marks each that it has
 * passed, until the run is complete. */
#include "flow/compose/composer.h"

#include "base/field.h"
#include "base/file.h"
#include "flow/run/run.h"

#include <errno.h>
#include <unistd.h>

/* A place between two steps. */
struct halt {
    size_t position; /* of the step after it */
    const struct flow_step *write;
    const char *mark; /* a path */
};

struct crossing {
    const struct flow *flow;
    size_t position;
};

static bool is_beyond(void *context, struct flow_step *input)
{
    const struct crossing *x = context;
    for (size_t i = 0; i < x->position; i++)
        if (x->flow->steps[i] == input)
            return false;
    return true;
}

/* Why the steps from a position on cannot do without this run of those before it; or NULL. */
static const char *need_across(struct flow *f, const struct flow_db *db, size_t position)
{
    for (size_t i = position; i < f->step_count; i++) {
        const struct flow_step *s = f->steps[i];
        if (!flow_visit_inputs(f, s, is_beyond, &(struct crossing){f, position}))
            return binder_format(f->binder, "%s uses rows from before it that are not stored",
                                 s->name);
        for (size_t k = 0; !db && s->dataset && s->dataset->kind == DATASET_TABLE && k < position;
             k++)
            if (f->steps[k]->kind != FLOW_READ && f->steps[k]->dataset &&
                dataset_same(f->steps[k]->dataset, s->dataset))
                return binder_format(f->binder, "%s is not kept without --db",
                                     dataset_title(f, s->dataset));
    }
    return NULL;
}

static const char *mark_of(struct flow *f, size_t position, struct slice settings)
{
    struct buf all = {0}, json = {0};
    buf_add(&all, settings);
    for (size_t i = 0; i < position; i++) {
        const struct flow_step *s = f->steps[i];
        buf_format(&all, "\n%s", s->name);
        if (s->part && (i == 0 || s->part != f->steps[i - 1]->part))
            buf_format(&all, "\n%zu:%s", s->part->text.size, s->part->text.data);
    }
    value_add_json(&json, value_over(TYPE_TEXT, buf_slice(&all)));
    struct digest digest = field_digest(buf_slice(&json), NULL);
    const char *path = ".etlctl-checkpoint-";
    for (size_t i = 0; i < sizeof digest.bytes; i++)
        path = binder_format(f->binder, "%s%02x", path, digest.bytes[i]);
    buf_free(&all);
    buf_free(&json);
    return path;
}

/* The end of the write's part if that will do, and else any place before the read. 0 for none. */
static size_t place_halt(struct flow *f, const struct flow_db *db, size_t write, size_t read)
{
    size_t end = write + 1;
    while (end < read && f->steps[end]->part == f->steps[write]->part)
        end++;
    const char *need = need_across(f, db, end);
    if (!need)
        return end;
    for (size_t position = write + 1; position <= read; position++)
        if (!need_across(f, db, position))
            return position;
    flow_remark(f, f->steps[read]->at, "this run cannot resume from the checkpoint, since %s",
                need);
    return 0;
}

static size_t list_halts(struct flow *f, const struct flow_db *db, struct slice settings,
                         struct halt **halts)
{
    const struct flow_step **writes = binder_new(f->binder, f->step_count + 1, sizeof(void *));
    for (size_t read = 0; read < f->step_count; read++) {
        const struct traits *t = &f->steps[read]->traits;
        for (size_t i = 0; trait_is(t, TRAIT_CONNECTOR, CONNECTOR_CHECKPOINT) && i < read; i++)
            if (f->steps[i]->kind == FLOW_WRITE &&
                trait_is(t, TRAIT_CONNECTOR_FROM, f->steps[i]->name))
                writes[place_halt(f, db, i, read)] = f->steps[i];
    }
    size_t count = 0;
    for (size_t i = 1; i < f->step_count; i++)
        if (writes[i])
            *APPEND(f->binder, *halts, count) =
                (struct halt){i, writes[i], mark_of(f, i, settings)};
    return count;
}

static bool is_passed(struct flow *f, struct flow_db *db, const struct halt *h)
{
    const struct dataset *d = h->write->dataset;
    struct dataset *table = NULL;
    struct error err;
    if (access(h->mark, F_OK) != 0)
        return false;
    if (d->kind != DATASET_TABLE)
        return d->path && access(d->path, F_OK) == 0;
    return db && db->driver->describe(db, f, d->schema, d->name, &table, &err) && table;
}

/* Results are kept apart by an empty line here too. */
static bool run_between(struct flow *f, struct flow_db *db, struct flow_step *const *steps,
                        size_t first, size_t end, bool *has_shown)
{
    bool shows = false;
    struct error err;
    f->steps = NULL;
    f->step_count = 0;
    for (size_t i = first; i < end; i++) {
        *APPEND(f->binder, f->steps, f->step_count) = steps[i];
        shows |= steps[i]->dataset && steps[i]->dataset->kind == DATASET_CONSOLE;
    }
    if (shows && *has_shown && !file_write(STDOUT_FILENO, SLICE_LITERAL("\n"), "to stdout", &err))
        refuse(f->binder, 0, "%s", err.text);
    *has_shown |= shows;
    return !flow_failed(f) && flow_run(f, db);
}

static void pass(struct flow *f, struct flow_db *db, const struct halt *h)
{
    struct error err;
    if (!file_replace(h->mark, SLICE_LITERAL(""), &err) ||
        (db && !(db->dialect == SQL_POSTGRES ? flow_db_begin_postgres(db, &err)
                                             : flow_db_run(db, "BEGIN", &err))))
        refuse(f->binder, h->write->at, "%s", err.text);
}

static void explain_failure(struct flow *f, const struct halt *h)
{
    struct sql_error err = *binder_error(f->binder);
    binder_recover(f->binder);
    refuse(f->binder, err.at, "%s. The next run resumes from %s; remove %s to have it begin anew",
           err.error.text, dataset_title(f, h->write->dataset), h->mark);
}

bool flow_run_resuming(struct flow *f, struct flow_db *db, struct slice settings)
{
    struct halt *halts = NULL;
    size_t count = flow_black_box(f, NULL) ? 0 : list_halts(f, db, settings, &halts);
    if (count == 0)
        return flow_run(f, db);
    struct flow_step **steps = f->steps;
    size_t step_count = f->step_count, passed = count;
    while (passed > 0 && !is_passed(f, db, &halts[passed - 1]))
        passed--;
    if (passed > 0)
        flow_remark(f, halts[passed - 1].write->at,
                    "resumed from %s, which an earlier run has left",
                    dataset_title(f, halts[passed - 1].write->dataset));
    bool has_shown = false;
    while (run_between(f, db, steps, passed > 0 ? halts[passed - 1].position : 0,
                       passed < count ? halts[passed].position : step_count, &has_shown) &&
           passed < count) {
        pass(f, db, &halts[passed]);
        if (flow_failed(f))
            return false;
        passed++;
    }
    if (flow_failed(f) && passed > 0)
        explain_failure(f, &halts[passed - 1]);
    for (size_t i = 0; i < count && !flow_failed(f); i++) {
        struct error err;
        if (unlink(halts[i].mark) != 0 && errno != ENOENT) {
            error_system(&err, "cannot remove %s", halts[i].mark);
            refuse(f->binder, 0, "%s", err.text);
        }
    }
    return !flow_failed(f);
}
