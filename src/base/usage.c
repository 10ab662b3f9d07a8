#include "base/usage.h"

#include "base/file.h"
#include "base/units.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* Fields of /proc/PID/stat, counted from the one after the name. */
    FIELD_PARENT = 2,
    FIELD_GROUP = 3,
    FIELD_USER = 12,
    FIELD_SYSTEM = 13,
    FIELD_REAPED_USER = 14,
    FIELD_REAPED_SYSTEM = 15,
    FIELD_THREADS = 18,
    FIELD_RESIDENT = 22,
    /* Of one tree; more are left out. */
    MOST_PROCESSES = 4096,
};

struct facts {
    int64_t of[FIELD_RESIDENT + 1];
};

static bool load(const char *path, struct buf *text)
{
    struct error gone;
    text->size = 0;
    return file_load(path, KIB(64), text, &gone);
}

static struct facts facts_of(long pid, struct buf *text)
{
    struct facts f = {{0}};
    char *path = mem_format("/proc/%ld/stat", pid);
    const char *at = load(path, text) ? strrchr(buf_string(text), ')') : NULL;
    for (int field = 1; at && field <= FIELD_RESIDENT && (at = strchr(at + 1, ' ')); field++)
        f.of[field] = strtoll(at, NULL, 10);
    free(path);
    return f;
}

static int64_t ms_of(int64_t ticks)
{
    return ticks * 1000 / sysconf(_SC_CLK_TCK);
}

static void add(struct usage *own, struct usage *reaped, const struct facts *f)
{
    own->cpu_ms += ms_of(f->of[FIELD_USER] + f->of[FIELD_SYSTEM]);
    own->memory += f->of[FIELD_RESIDENT] * sysconf(_SC_PAGESIZE);
    reaped->cpu_ms += ms_of(f->of[FIELD_REAPED_USER] + f->of[FIELD_REAPED_SYSTEM]);
}

/* The next entry whose name is a number, or 0 at the end. */
static long next_number(DIR *folder)
{
    long number = 0;
    for (const struct dirent *entry = NULL; folder && !number && (entry = readdir(folder));)
        number = strtol(entry->d_name, NULL, 10);
    return number;
}

struct walk {
    long *pids;
    size_t count;
    struct buf text;
};

static void find(struct walk *w, long pid)
{
    if (w->count < MOST_PROCESSES)
        w->pids[w->count++] = pid;
}

static bool find_children_of_thread(struct walk *w, long pid, long thread)
{
    char *path = mem_format("/proc/%ld/task/%ld/children", pid, thread);
    bool ok = load(path, &w->text);
    char *at = buf_string(&w->text);
    for (long child = 0; (child = strtol(at, &at, 10)) > 0;)
        find(w, child);
    free(path);
    return ok;
}

static void find_children(struct walk *w, long pid, const struct facts *f)
{
    bool listed = find_children_of_thread(w, pid, pid);
    if (listed && f->of[FIELD_THREADS] == 1)
        return;
    /* A kernel without CONFIG_PROC_CHILDREN has to be asked about every process. */
    char *path = listed ? mem_format("/proc/%ld/task", pid) : mem_string("/proc");
    DIR *folder = opendir(path);
    for (long other = 0; (other = next_number(folder));) {
        if (listed && other != pid)
            find_children_of_thread(w, pid, other);
        else if (!listed && facts_of(other, &w->text).of[FIELD_PARENT] == pid)
            find(w, other);
    }
    if (folder)
        closedir(folder);
    free(path);
}

struct usage usage_below(pid_t pid, struct usage *own)
{
    struct usage below = {0};
    *own = below;
    struct walk w = {.pids = mem_resize(NULL, MOST_PROCESSES, sizeof(long))};
    find(&w, pid);
    for (size_t i = 0; i < w.count; i++) {
        struct facts f = facts_of(w.pids[i], &w.text);
        add(i == 0 ? own : &below, &below, &f);
        if (f.of[FIELD_THREADS] > 0)
            find_children(&w, w.pids[i], &f);
    }
    buf_free(&w.text);
    free(w.pids);
    return below;
}

struct usage usage_of_group(pid_t group)
{
    struct usage sum = {0};
    struct buf text = {0};
    DIR *processes = opendir("/proc");
    for (long pid = 0; (pid = next_number(processes));) {
        struct facts f = facts_of(pid, &text);
        if (f.of[FIELD_GROUP] == group)
            add(&sum, &sum, &f);
    }
    if (processes)
        closedir(processes);
    buf_free(&text);
    return sum;
}
