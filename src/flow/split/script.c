/* A folder with the pieces of a flow and run.sh, and a run of that. */
#include "flow/split/cutter.h"

#include "base/file.h"
#include "base/spawn.h"
#include "flow/compose/composer.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Lists the files that were written, one on each line. */
#define MANIFEST ".etlctl-hybrid"

static const char heading[] =
    "#!/bin/sh\n"
    "# Runs the pieces of a flow in order, and prints its results at the end. It stops at a\n"
    "# failure, and goes on from there when it is run again; to begin anew, remove the folder\n"
    "# `work` beside it. Made by `etlctl flow convert --to hybrid`.\n"
    "#\n"
    "#   ETLCTL_DB       the URL of the PostgreSQL database, if a piece runs there\n"
    "#   ETLCTL_ENGINES  real: SQLite, Pig and Kettle run their pieces. etlctl: that does.\n"
    "#                   If it is not set, each engine does if it is installed\n"
    "#   ETLCTL          the program, if it is not etlctl on the PATH\n"
    "set -u\n"
    "unset CDPATH\n"
    "here=$(cd -P -- \"$(dirname -- \"$0\")\" && pwd) || exit\n";

static const char marking[] =
    "\n"
    "# is_due FILE: whether a piece is still to run. One that was cut off just after its last\n"
    "# change has left a receipt.\n"
    "is_due() {\n"
    "    piece=$1\n"
    "    out=$work/$piece.out\n"
    "    [ -e \"$work/$piece.done\" ] || [ -e \"$work/$piece.receipt\" ] || return 0\n"
    "    say \"$piece: done before\"\n"
    "    [ -e \"$work/$piece.done\" ] || say \"$piece: it was cut off, so its results may be cut "
    "too\"\n"
    "    return 1\n"
    "}\n"
    "\n"
    "# finish STATUS\n"
    "finish() {\n"
    "    [ \"$1\" -eq 0 ] && true >\"$work/$piece.done\" && return\n"
    "    say \"$piece: failed; mend the cause, and run this again\"\n"
    "    exit 1\n"
    "}\n";

static const char asking[] =
    "\n"
    "# Whether the last try of a piece, whose transaction is named in $out, has had no effect.\n"
    "is_uncommitted() {\n"
    "    [ -s \"$out\" ] || return 0\n"
    "    read -r id <\"$out\"\n"
    "    case $(psql -X -At -d \"$ETLCTL_DB\" -c \"SELECT txid_status($id)\") in\n"
    "    aborted) return 0 ;;\n"
    "    committed) say \"$piece: done before\" && finish 0 && return 1 ;;\n"
    "    *) say \"$piece: the server does not yet say how the last try ended\" && exit 1 ;;\n"
    "    esac\n"
    "}\n";

static const char starting[] =
    "\n"
    "if [ \"$(cd -P -- \"$folder\" && pwd)\" != \"$here\" ]; then\n"
    "    say \"this folder was made as $folder; move it back, or convert the flow again\"\n"
    "    exit 1\n"
    "fi\n"
    "exec 9<\"$folder/" MANIFEST "\"\n"
    "if command -v flock >/dev/null && ! flock -n 9; then\n"
    "    say \"another run of this flow has not ended\"\n"
    "    exit 1\n"
    "fi\n"
    "mkdir -p \"$work\" || exit\n";

/* The folder is renamed first, lest a kill leave the marks of only some pieces. */
static const char ending[] = "\n"
                             "rm -rf \"$work.etlctl-old\" && mv \"$work\" \"$work.etlctl-old\" && "
                             "rm -rf \"$work.etlctl-old\"\n";

static void add_results(const struct cut *cut, struct buf *out)
{
    struct buf names = {0};
    for (const struct piece *p = cut->pieces; p < cut->pieces + cut->count; p++)
        if (p->shows)
            buf_format(&names, " %s", p->name);
    if (names.size > 0)
        buf_format(out,
                   "\n# The results, with an empty line between them\n"
                   "gap=\n"
                   "# shellcheck disable=SC2043\n"
                   "for piece in%s; do\n"
                   "    [ -s \"$work/$piece.out\" ] || continue\n"
                   "    printf %%b \"$gap\" && cat \"$work/$piece.out\" || exit\n"
                   "    gap='\\n'\n"
                   "done\n",
                   buf_string(&names));
    buf_free(&names);
}

static void add_script(const struct cut *cut, struct buf *out)
{
    buf_format(out, "%s%s%s%s\n", heading, cut->prelude, marking, cut->needs_server ? asking : "");
    if (cut->needs_server)
        buf_format(out, ": \"${ETLCTL_DB:?set it to the URL of the database}\"");
    buf_format(out, "%s", starting + !cut->needs_server);
    for (const struct piece *p = cut->pieces; p < cut->pieces + cut->count; p++) {
        bool asks = p->engine == &postgres_language && !p->is_kept && !p->is_repeatable;
        buf_format(out, "\n# %s: %s\nif is_due %s%s; then\n    %s >\"$out\"\n    finish $?\nfi\n",
                   engine_name(p->engine), p->title, p->name, asks ? " && is_uncommitted" : "",
                   p->command);
    }
    add_results(cut, out);
    buf_format(out, "%s", ending);
}

/* The folder */

static const char *path_in(struct flow *f, const char *folder, const char *name)
{
    return binder_format(f->binder, "%s/%s", folder, name);
}

static bool is_vacant(const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return errno == ENOENT;
    const struct dirent *entry = NULL;
    while ((entry = readdir(listing)) &&
           (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0))
        continue;
    bool is = !entry;
    closedir(listing);
    return is;
}

static bool remove_listed(struct flow *f, const char *folder, char *names, struct error *err)
{
    for (char *rest = NULL, *name = strtok_r(names, "\n", &rest); name;
         name = strtok_r(NULL, "\n", &rest)) {
        const char *path = path_in(f, folder, name);
        if (!strchr(name, '/') && unlink(path) != 0 && errno != ENOENT)
            return error_system(err, "cannot remove %s", path);
    }
    return true;
}

static bool holds_part(const struct flow *f, const char *folder)
{
    struct stat own, other;
    bool does = false;
    for (size_t i = 0; i < f->part_count && stat(folder, &own) == 0; i++) {
        char *home = file_folder(f->parts[i]->path);
        does |= stat(home, &other) == 0 && own.st_dev == other.st_dev && own.st_ino == other.st_ino;
        free(home);
    }
    return does;
}

static const char *settled_path(struct flow *f, const char *path)
{
    char *real = compose_real_path(path);
    const char *with_slash = path_in(f, real, "");
    free(real);
    return with_slash;
}

/* A run ends by removing its `work`, and would take the flow's own files with it. */
static void refuse_files_in_work(struct flow *f, const char *folder)
{
    const char *work = settled_path(f, path_in(f, folder, "work"));
    for (size_t i = 0; i < f->step_count && !flow_failed(f); i++) {
        const struct dataset *d = f->steps[i]->dataset;
        if (d && d->path && slice_starts_with(slice_of(settled_path(f, d->path)), slice_of(work)))
            refuse(f->binder, f->steps[i]->at,
                   "%s is in %s/work, which a run removes at its end; give -o another path",
                   d->path, folder);
    }
}

static bool spares_others(struct flow *f, const char *folder, const struct cut *cut,
                          const char *names, struct error *err)
{
    for (size_t i = 0; i < 2 * cut->count; i++) {
        const char *name = i % 2 ? cut->pieces[i / 2].twin_name : cut->pieces[i / 2].name;
        if (name && !strstr(names, binder_format(f->binder, "\n%s\n", name)) &&
            access(path_in(f, folder, name), F_OK) == 0)
            return error_set(err,
                             "%s/%s is not from a conversion, but a piece needs its name; "
                             "move it away",
                             folder, name);
    }
    return true;
}

/* Removes the files of an earlier conversion, and no others. */
static bool clear_folder(struct flow *f, const char *folder, const struct cut *cut,
                         struct error *err)
{
    const char *manifest = path_in(f, folder, MANIFEST);
    if (is_vacant(folder))
        return file_make_folders(folder, 0777, err);
    if (access(manifest, F_OK) != 0)
        return error_set(err, "%s is there already, and is no hybrid flow; give -o another path",
                         folder);
    if (holds_part(f, folder))
        return error_set(err, "%s has a file of the flow; give -o another path", folder);
    if (access(path_in(f, folder, "work"), F_OK) == 0)
        return error_set(err, "a run in %s is not finished; finish it, or remove %s/work", folder,
                         folder);
    struct buf names = {0};
    bool ok = file_load(manifest, LONGEST_PART, &names, err) &&
              spares_others(f, folder, cut, buf_string(&names), err) &&
              remove_listed(f, folder, buf_string(&names), err);
    buf_free(&names);
    return ok;
}

static bool save_files(struct flow *f, const char *folder, const struct cut *cut, struct error *err)
{
    const struct piece *end = cut->pieces + cut->count;
    struct buf names = {0}, script = {0};
    buf_format(&names, "run.sh\n");
    for (const struct piece *p = cut->pieces; p < end; p++)
        buf_format(&names, "%s\n%s%s", p->name, p->twin_name ? p->twin_name : "",
                   p->twin_name ? "\n" : "");
    add_script(cut, &script);
    bool ok = file_replace(path_in(f, folder, MANIFEST), buf_slice(&names), err);
    for (const struct piece *p = cut->pieces; ok && p < end; p++)
        ok = file_replace(path_in(f, folder, p->name), p->text, err) &&
             (!p->twin_name || file_replace(path_in(f, folder, p->twin_name), p->twin, err));
    const char *path = path_in(f, folder, "run.sh");
    ok = ok && file_replace(path, buf_slice(&script), err) &&
         (chmod(path, 0700) == 0 || error_system(err, "cannot write %s", path));
    buf_free(&names);
    buf_free(&script);
    return ok;
}

bool flow_save_hybrid(struct flow *f, const struct cut_request *request)
{
    struct cut cut;
    struct error err;
    refuse_files_in_work(f, request->folder);
    if (flow_cut(f, request, &cut) && (!clear_folder(f, request->folder, &cut, &err) ||
                                       !save_files(f, request->folder, &cut, &err)))
        refuse(f->binder, 0, "%s", err.text);
    return !flow_failed(f);
}

/* A run */

static char **environment_for(struct flow *f, const char *self, const char *url)
{
    char **list = NULL;
    size_t count = 0;
    *APPEND(f->binder, list, count) = binder_format(f->binder, "ETLCTL=%s", self);
    *APPEND(f->binder, list, count) = binder_format(f->binder, "ETLCTL_DB=%s", url ? url : "");
    for (char **entry = environ; *entry; entry++)
        if (!slice_starts_with(slice_of(*entry), SLICE_LITERAL("ETLCTL=")) &&
            !slice_starts_with(slice_of(*entry), SLICE_LITERAL("ETLCTL_DB=")))
            *APPEND(f->binder, list, count) = *entry;
    *APPEND(f->binder, list, count) = NULL;
    return list;
}

/* Fails if the script could not be started. */
static bool run_script(struct flow *f, const char *folder, const char *url, int *status,
                       struct error *err)
{
    char self[PATH_MAX] = {0};
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        return error_system(err, "cannot find etlctl itself");
    char *argv[] = {(char *)"sh", (char *)path_in(f, folder, "run.sh"), NULL};
    struct spawn_request request = {.argv = argv,
                                    .program = "/bin/sh",
                                    .env = environment_for(f, self, url),
                                    .fds = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, -1}};
    struct process p;
    if (!spawn_start(&p, &request, err))
        return false;
    pid_t ended = 0;
    while ((ended = waitpid(p.pid, status, 0)) < 0 && errno == EINTR)
        continue;
    bool ok = ended > 0 || error_system(err, "cannot wait for %s", argv[1]);
    spawn_release(&p);
    return ok;
}

bool flow_run_hybrid(struct flow *f, struct cut_request request, const char *url)
{
    const char *temporary = getenv("TMPDIR");
    char *folder = binder_format(f->binder, "%s/etlctl-hybrid-XXXXXX",
                                 temporary && *temporary ? temporary : "/tmp");
    struct error err;
    int status = 0;
    request.folder = mkdtemp(folder);
    bool ok = request.folder || error_system(&err, "cannot make %s", folder);
    if (ok && flow_save_hybrid(f, &request))
        ok = run_script(f, folder, url, &status, &err);
    if (ok && status != 0)
        refuse(f->binder, 0,
               "a piece has failed, and what those before it changed stays; %s/run.sh goes on "
               "from there",
               folder);
    else if (!ok || !file_remove_tree(folder, &err))
        refuse(f->binder, 0, "%s", err.text);
    return !flow_failed(f);
}
