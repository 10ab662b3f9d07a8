#include "supervisor/migration.h"

#include "adapters/handover.h"
#include "adapters/plan.h"
#include "base/file.h"
#include "base/log.h"
#include "base/random.h"
#include "base/spec.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Where the stages' Kafka databases are built, to take the place of the embedded ones. */
#define WORKSHOP "migration"

struct migration {
    const json_t *storage;
    struct move move;
    struct storage from, to;
    struct handover *stages;
    size_t count;
};

typedef bool step(struct migration *m, struct handover *h, struct error *err);

static bool for_each_stage(struct migration *m, step *take, struct error *err)
{
    for (struct handover *h = m->stages; h < m->stages + m->count; h++)
        if (!take(m, h, err))
            return error_wrap(err, "stage %s", spec_string(h->spec, "name"));
    return true;
}

static bool check_vacant(struct migration *m, struct handover *h, struct error *err)
{
    (void)m;
    return landing_check_vacant(&h->plan, err);
}

static bool load(struct migration *m, struct handover *h, struct error *err)
{
    (void)m;
    return handover_load(h, err);
}

static bool connect_stage(struct migration *m, struct handover *h, struct error *err)
{
    if (!h->landing)
        h->landing = landing_open(&h->plan, m->move.id, err);
    return h->landing != NULL;
}

static bool reserve(struct migration *m, struct handover *h, struct error *err)
{
    return connect_stage(m, h, err) && landing_reserve(h->landing, err);
}

static bool copy_records(struct migration *m, struct handover *h, struct error *err)
{
    log_say(LOG_INFO, spec_string(h->spec, "name"), "copying records");
    return handover_records(h, m->stages, m->count, err);
}

static bool copy_state(struct migration *m, struct handover *h, struct error *err)
{
    log_say(LOG_INFO, spec_string(h->spec, "name"), "copying state and positions");
    return handover_state(h, m->storage, err);
}

static bool release(struct migration *m, struct handover *h, struct error *err)
{
    return connect_stage(m, h, err) && landing_release(h->landing, err);
}

static bool enter(struct migration *m, enum move_phase phase, struct error *err)
{
    m->move.phase = phase;
    return state_dir_note_move(m->storage, m->move, err);
}

static bool exists(const char *folder, const char *name)
{
    char *path = file_join(folder, name);
    bool found = access(path, F_OK) == 0;
    free(path);
    return found;
}

/* Nothing is noted until Kafka has answered and has room, so a refusal changes nothing. */
static bool begin(struct migration *m, struct error *err)
{
    if (exists(m->from.state_dir, MIGRATION_LEFTOVERS))
        return error_set(err, "%s/%s is in the way; move it elsewhere", m->from.state_dir,
                         MIGRATION_LEFTOVERS);
    m->move.id = random_u64() | 1;
    return for_each_stage(m, check_vacant, err) && file_remove_tree(m->to.state_dir, err) &&
           enter(m, MOVE_COPYING, err);
}

static bool copy(struct migration *m, json_t *moved, struct error *err)
{
    if (!for_each_stage(m, load, err) || !for_each_stage(m, reserve, err) ||
        !for_each_stage(m, copy_records, err) || !for_each_stage(m, copy_state, err))
        return false;
    for (const struct handover *h = m->stages; h < m->stages + m->count; h++)
        json_object_set_new(moved, spec_string(h->spec, "name"),
                            json_pack("{sI sI sI si}", "records", (json_int_t)h->records,
                                      "dead_letters", (json_int_t)h->letters, "keys",
                                      (json_int_t)h->keys, "shards", landing_shards(h->landing)));
    return enter(m, MOVE_COPIED, err);
}

/* Moves `stages` from one folder to another, unless that has one already. */
static bool move_stages(const char *from, const char *to, struct error *err)
{
    char *source = file_join(from, "stages");
    char *target = file_join(to, "stages");
    bool ok = exists(to, "stages") ||
              (file_make_folders(source, 0700, err) && file_make_folders(to, 0700, err) &&
               (rename(source, target) == 0 ||
                error_system(err, "cannot rename %s to %s", source, target)));
    free(target);
    free(source);
    return ok && file_sync_folder(to, err) && (!exists(from, ".") || file_sync_folder(from, err));
}

static bool switch_over(struct migration *m, struct error *err)
{
    const char *home = m->from.state_dir;
    char *leftovers = file_join(home, MIGRATION_LEFTOVERS);
    char *bells = file_join(home, "run");
    bool ok = move_stages(home, leftovers, err) && move_stages(m->to.state_dir, home, err) &&
              file_remove_tree(m->to.state_dir, err) && file_remove_tree(bells, err) &&
              enter(m, MOVE_DONE, err);
    free(bells);
    free(leftovers);
    return ok;
}

bool migration_run(const json_t *storage, const json_t *stages, struct move move, json_t *moved,
                   struct error *err)
{
    char *workshop = state_dir_path(storage, WORKSHOP);
    struct migration m = {.storage = storage, .move = move};
    m.from = m.to = plan_storage(storage);
    m.from.kafka = false;
    m.to.state_dir = workshop;
    m.stages = mem_zeroed(json_object_size(stages), sizeof *m.stages);
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach((json_t *)stages, name, spec)
        handover_init(&m.stages[m.count++], spec, &m.from, &m.to);

    bool ok = (m.move.phase != MOVE_NONE || begin(&m, err)) &&
              (m.move.phase != MOVE_COPYING || copy(&m, moved, err)) &&
              (m.move.phase != MOVE_COPIED ||
               (for_each_stage(&m, release, err) && enter(&m, MOVE_RELEASED, err)));
    for (size_t i = 0; i < m.count; i++)
        handover_free(&m.stages[i]);
    ok = ok && switch_over(&m, err);
    free(m.stages);
    free(workshop);
    return ok;
}

bool migration_cancel(const json_t *storage, struct error *err)
{
    char *workshop = state_dir_path(storage, WORKSHOP);
    bool ok = file_remove_tree(workshop, err) &&
              state_dir_note_move(storage, (struct move){.phase = MOVE_NONE}, err);
    free(workshop);
    return ok;
}
