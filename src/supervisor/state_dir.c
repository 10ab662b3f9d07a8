#include "supervisor/state_dir.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spec.h"
#include "base/text.h"
#include "base/units.h"
#include "supervisor/journal_file.h"
#include "supervisor/query_file.h"
#include "topics/topic.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define RECORD "etl.json"
#define MIGRATING "migrating"

enum {
    FORMAT = 1,
    /* A command that makes a repair holds the lock for a moment. */
    LOCK_WAIT_MS = 300,
    TURN_WAIT_MS = 120000,
};

char *state_dir_path(const json_t *storage, const char *name)
{
    return file_join(spec_string(storage, "state_dir"), name);
}

/* `*record` is NULL for a directory that is not in use yet. */
static bool load_record(const json_t *storage, json_t **record, struct error *err)
{
    char *path = state_dir_path(storage, RECORD);
    struct buf text = {0};
    *record = NULL;
    bool ok = file_load(path, KIB(64), &text, err);
    if (ok) {
        *record = json_loadb(buf_slice(&text).data, text.size, 0, NULL);
        if (spec_int(*record, "format") > FORMAT)
            ok = error_set(err, "%s has format %lld, which needs a newer etlctl", path,
                           (long long)spec_int(*record, "format"));
        else if (!spec_string(*record, "engine") || !spec_string(*record, "topology"))
            ok = error_set(err, "%s is damaged; restore it from a backup", path);
    } else {
        ok = err->code == ENOENT ||
             error_advise(err, "use the account that runs the topology, or another --state-dir");
    }
    buf_free(&text);
    free(path);
    return ok;
}

static bool check_owner(const json_t *storage, const json_t *record, struct error *err)
{
    const char *folder = spec_string(storage, "state_dir");
    if (!spec_is(record, "topology", spec_string(storage, "topology")))
        return error_set(err, "%s belongs to the topology '%s'; give this one its own state_dir",
                         folder, spec_string(record, "topology"));
    return true;
}

static bool check_record(const json_t *storage, const json_t *record, struct error *err)
{
    const char *folder = spec_string(storage, "state_dir");
    if (!check_owner(storage, record, err))
        return false;
    if (spec_is(record, "engine", MIGRATING))
        return error_set(err,
                         "%s is only partly migrated to Kafka; run 'etlctl migrate' to finish, or "
                         "'etlctl migrate --cancel' to stay on the embedded engine",
                         spec_string(storage, "topology"));
    if (!spec_is(record, "engine", spec_string(storage, "engine")))
        return error_set(err,
                         "%s holds a topology on the %s engine, not on %s; 'etlctl migrate' moves "
                         "it from embedded to Kafka. To start afresh, use another state_dir, or "
                         "'etlctl reset' it on its own engine",
                         folder, spec_string(record, "engine"), spec_string(storage, "engine"));
    return true;
}

static char *choose_folder(const struct topology *t, const char *chosen, struct error *err)
{
    if (!chosen && spec_string(t->top, "state_dir"))
        return mem_string(spec_string(t->top, "state_dir"));
    if (!chosen)
        return mem_format("%s/.etl/%s", t->folder, spec_string(t->top, "name"));
    char *here = getcwd(NULL, 0);
    char *folder = here ? file_join(here, chosen) : NULL;
    if (!here)
        error_system(err, "cannot tell the working directory");
    free(here);
    return folder;
}

static void choose_engine(json_t *storage, const json_t *kafka, const char *chosen,
                          const json_t *record)
{
    const char *brokers = chosen ? chosen : spec_string(kafka, "brokers");
    bool is_unset_variable = !chosen && json_is_null(json_object_get(kafka, "brokers"));
    bool private = !chosen && spec_bool(kafka, "brokers_private");
    if (!brokers || !*brokers) {
        brokers = spec_string(record, "brokers");
        private = false;
    }
    bool on_kafka = brokers || (record ? spec_is(record, "engine", "kafka") : is_unset_variable);
    json_object_set_new(storage, "engine", json_string(on_kafka ? "kafka" : "embedded"));
    if (brokers)
        json_object_set_new(storage, "brokers", text_json(slice_of(brokers)));
    json_object_set_new(storage, "brokers_private", json_boolean(private));
}

json_t *state_dir_resolve(const struct topology *t, struct storage_choice choice, struct error *err)
{
    char *folder = choose_folder(t, choice.state_dir, err);
    const json_t *kafka = json_object_get(t->top, "kafka");
    json_t *storage = json_pack(
        "{ss ss sI so}", "topology", spec_string(t->top, "name"), "state_dir", folder,
        "replication", (json_int_t)spec_int(kafka, "replication"), "properties", json_object());
    if (folder && !storage)
        error_set(err, "the name of the state directory is not UTF-8");
    free(folder);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(json_object_get(kafka, "properties"), name, value) {
        if (json_is_string(value))
            json_object_set(json_object_get(storage, "properties"), name, value);
    }
    json_t *record = NULL;
    bool ok = storage && load_record(storage, &record, err);
    if (ok)
        choose_engine(storage, choice.any_engine ? NULL : kafka,
                      choice.any_engine ? NULL : choice.brokers, record);
    if (ok && choice.to_move)
        json_object_set_new(storage, "engine", json_string("kafka"));
    if (ok && record) {
        bool any_engine = choice.any_engine || choice.to_move;
        ok = any_engine ? check_owner(storage, record, err) : check_record(storage, record, err);
        if (!ok && !spec_is(record, "engine", MIGRATING))
            err->code = EINVAL;
    }
    json_decref(record);
    if (ok)
        return storage;
    json_decref(storage);
    return NULL;
}

static json_t *make_record(const json_t *storage, const char *engine)
{
    bool keep_brokers = strcmp(engine, "embedded") != 0 && !spec_bool(storage, "brokers_private");
    return json_pack("{si ss ss ss*}", "format", FORMAT, "topology",
                     spec_string(storage, "topology"), "engine", engine, "brokers",
                     keep_brokers ? spec_string(storage, "brokers") : NULL);
}

static bool save_record(const json_t *storage, const json_t *record, struct error *err)
{
    char *path = state_dir_path(storage, RECORD);
    char *text = json_dumps(record, JSON_INDENT(2));
    char *line = mem_format("%s\n", text);
    bool ok = file_replace(path, slice_of(line), err);
    free(line);
    free(text);
    free(path);
    return ok;
}

static bool remember(const json_t *storage, struct error *err)
{
    json_t *before = NULL;
    bool ok = load_record(storage, &before, err) && (!before || check_record(storage, before, err));
    json_t *record = make_record(storage, spec_string(storage, "engine"));
    ok = ok && (json_equal(before, record) || save_record(storage, record, err));
    json_decref(record);
    json_decref(before);
    return ok;
}

/* One that holds other things is not ours to close off. */
static bool make_private(const char *folder, struct error *err)
{
    DIR *entries = opendir(folder);
    int count = 0;
    while (entries && count <= 2 && readdir(entries))
        count++;
    if (entries)
        closedir(entries);
    return count > 2 || chmod(folder, 0700) == 0 || errno == EPERM ||
           error_system(err, "cannot make %s private", folder);
}

static int take_lock(const json_t *storage, struct error *err)
{
    char *path = state_dir_path(storage, "lock");
    struct stat facts;
    int fd = -1;
    do {
        file_release(&fd);
        fd = file_lock(path, LOCK_WAIT_MS, err);
    } while (fd >= 0 && fstat(fd, &facts) == 0 && facts.st_nlink == 0); /* vacated meanwhile */
    free(path);
    return fd;
}

int state_dir_claim(const json_t *storage, struct error *err)
{
    const char *folder = spec_string(storage, "state_dir");
    if (!file_make_folders(folder, 0700, err) || !make_private(folder, err)) {
        error_advise(err, "give a --state-dir or 'state_dir' that this user can write to");
        return -1;
    }
    int fd = take_lock(storage, err);
    if (fd >= 0 && !remember(storage, err))
        file_release(&fd);
    return fd;
}

bool state_dir_await_turn(const json_t *storage, int64_t *deadline, struct error *err)
{
    if (err->code != EAGAIN)
        return false;
    const char *folder = spec_string(storage, "state_dir");
    if (*deadline == 0) {
        *deadline = clock_steady() + TURN_WAIT_MS;
        log_say(LOG_INFO, NULL, "waiting for another command to finish with %s", folder);
    }
    return clock_steady() < *deadline ||
           error_set(err, "another command is still using %s; try again when it has ended", folder);
}

bool state_dir_is_claimed(const json_t *storage)
{
    char *path = state_dir_path(storage, "lock");
    bool claimed = file_is_locked(path);
    free(path);
    return claimed;
}

bool state_dir_is_used(const json_t *storage)
{
    char *path = state_dir_path(storage, RECORD);
    bool used = access(path, F_OK) == 0;
    free(path);
    return used;
}

static bool is_stage_log(const char *path)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct buf head = {0};
    struct error unused;
    bool is_ours = fd >= 0 && file_read_at(fd, &head, strlen(JOURNAL_HEAD), 0, path, &unused) &&
                   slice_equal(buf_slice(&head), SLICE_LITERAL(JOURNAL_HEAD));
    file_release(&fd);
    buf_free(&head);
    return is_ours;
}

static bool remove_stage_logs(const json_t *storage, struct error *err)
{
    char *folder = state_dir_path(storage, JOURNAL_FOLDER);
    DIR *entries = opendir(folder);
    bool ok = true;
    for (const struct dirent *entry = NULL; ok && entries && (entry = readdir(entries));) {
        char *path = file_join(folder, entry->d_name);
        ok = !is_stage_log(path) || file_remove_tree(path, err);
        free(path);
    }
    if (entries)
        closedir(entries);
    free(folder);
    return ok;
}

/* A name that ends in a slash goes only if it is an empty folder: the user may keep things there.
 */
static bool remove_names(const json_t *storage, const char *const *names, struct error *err)
{
    bool ok = true;
    for (; ok && *names; names++) {
        char *path = state_dir_path(storage, *names);
        if (path[strlen(path) - 1] == '/')
            (void)rmdir(path);
        else
            ok = file_remove_tree(path, err);
        free(path);
    }
    return ok && file_sync_folder(spec_string(storage, "state_dir"), err);
}

bool state_dir_vacate(const json_t *storage, bool was_used, struct error *err)
{
    static const char *const of_use[] = {
        "run/bells",  "run/readers",     "run/",      "migration/stages",
        "migration/", "embedded/stages", "embedded/", "logs/",
        "log",        "log.1",           "control",   QUERY_FILE,
        QUERY_LOCK,   "flow-rows",       NULL};
    static const char *const of_kafka[] = {HOST_FILE, NULL};
    static const char *const of_claim[] = {"stages/", RECORD, "lock", NULL};
    return (!was_used ||
            (remove_stage_logs(storage, err) && remove_names(storage, of_use, err) &&
             (!spec_is(storage, "engine", "kafka") || remove_names(storage, of_kafka, err)))) &&
           remove_names(storage, of_claim, err);
}

static const char *const phase_names[] = {
    [MOVE_COPYING] = "copying", [MOVE_COPIED] = "copied", [MOVE_RELEASED] = "released"};

static bool read_move(const json_t *storage, struct move *move, struct error *err)
{
    json_t *record = NULL;
    bool ok = load_record(storage, &record, err);
    if (ok && !record)
        ok = error_set(err,
                       "nothing is stored in %s, so there is nothing to move; run the topology "
                       "with --brokers to begin on Kafka",
                       spec_string(storage, "state_dir"));
    const char *id = spec_string(record, "migration");
    const char *brokers = spec_string(record, "brokers");
    *move = (struct move){
        .phase = spec_is(record, "engine", "kafka") ? MOVE_DONE : MOVE_NONE,
        .id = id ? strtoull(id, NULL, 16) : 0,
        .elsewhere = brokers && !spec_is(storage, "brokers", brokers),
    };
    for (int phase = MOVE_COPYING; phase < MOVE_DONE; phase++)
        if (move->id != 0 && spec_is(record, "phase", phase_names[phase]))
            move->phase = (enum move_phase)phase;
    if (ok && move->phase == MOVE_NONE && !spec_is(record, "engine", "embedded"))
        ok = error_set(err, "%s/%s is damaged; restore it from a backup",
                       spec_string(storage, "state_dir"), RECORD);
    json_decref(record);
    return ok;
}

int state_dir_claim_to_move(const json_t *storage, struct move *move, struct error *err)
{
    /* The first reading keeps a lock file out of a folder that is not ours. */
    int fd = read_move(storage, move, err) ? take_lock(storage, err) : -1;
    if (fd >= 0 && !read_move(storage, move, err))
        file_release(&fd);
    return fd;
}

bool state_dir_note_move(const json_t *storage, struct move move, struct error *err)
{
    bool under_way = move.phase != MOVE_NONE && move.phase != MOVE_DONE;
    const char *settled = move.phase == MOVE_DONE ? "kafka" : "embedded";
    json_t *record = make_record(storage, under_way ? MIGRATING : settled);
    if (under_way) {
        json_object_set_new(record, "migration", json_sprintf("%016" PRIx64, move.id));
        json_object_set_new(record, "phase", json_string(phase_names[move.phase]));
    }
    bool ok = save_record(storage, record, err);
    json_decref(record);
    return ok;
}

bool state_dir_warn_of_strays(const json_t *storage, const json_t *stages)
{
    bool found = false;
    char *path = state_dir_path(storage, "stages");
    DIR *entries = opendir(path);
    for (const struct dirent *entry = NULL; entries && (entry = readdir(entries));) {
        bool known = entry->d_name[0] == '.' || topology_is_made(entry->d_name);
        const char *name = NULL;
        json_t *spec = NULL;
        json_object_foreach((json_t *)stages, name, spec)
            known |= spec_is(spec, "id", entry->d_name);
        found |= !known;
        if (!known)
            log_say(
                LOG_WARN, NULL,
                "the stage '%s' is stored, but is not in the topology; it is kept. If it was "
                "renamed, give it 'id: %s'; if it is gone for good, 'etlctl reset %s' deletes it",
                entry->d_name, entry->d_name, entry->d_name);
    }
    if (entries)
        closedir(entries);
    free(path);
    return found;
}
