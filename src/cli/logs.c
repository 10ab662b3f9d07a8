#include "base/clock.h"
#include "base/file.h"
#include "base/moment.h"
#include "cli/output.h"
#include "cli/site.h"
#include "supervisor/journal_echo.h"
#include "supervisor/journal_file.h"
#include "supervisor/journal_read.h"
#include "supervisor/state_dir.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    USUAL_COUNT = 100,
    FOLLOW_MS = 100,
};

static bool read_query(const struct arguments *a, struct journal_query *query, struct error *err)
{
    const char *level = argument(a, "--level");
    const char *since = argument(a, "--since");
    const char *given = argument(a, "-n");
    int64_t count = since ? -1 : USUAL_COUNT;
    if (level && !journal_parse_level(level, &query->level))
        return error_set(err, "--level takes debug, info, warn or error, not '%s'", level);
    if (since && !moment_parse(since, clock_wall(), &query->since))
        return error_set(err, "--since takes " MOMENT_FORMS ", not '%s'", since);
    if (given && strcmp(given, "all") == 0)
        count = -1;
    else if (given && !output_parse_count(given, &count))
        return error_set(err, "-n takes a number of lines, or 'all', not '%s'", given);
    query->last = count < 0 ? JOURNAL_ALL : (size_t)count;
    return true;
}

/* The log of a stage outlasts its place in the file. */
static bool check_stage(const struct site *site, const char *name, struct error *err)
{
    if (!name || site_find_stage(site, name, err))
        return true;
    struct journal_page page;
    struct error other;
    bool has_log = journal_read(site->storage.state_dir,
                                (struct journal_query){.stage = name, .last = 1}, &page, &other) &&
                   page.count > 0;
    journal_page_free(&page);
    return has_log;
}

static void mention_older_log(const struct site *site)
{
    char *whole = state_dir_path(site->storage_spec, "log");
    char *folder = state_dir_path(site->storage_spec, JOURNAL_FOLDER);
    struct file_facts facts;
    struct error ignored;
    /* The file is made before the folder, but the first line is written to the folder first. */
    if (file_describe(-1, whole, &facts, &ignored) && facts.size > 0 && access(folder, F_OK) < 0)
        complain(STATUS_OK, "what an older etlctl has logged is only in %s", whole);
    free(folder);
    free(whole);
}

static void print_page(const struct journal_page *page, bool as_json)
{
    if (page->incomplete)
        complain(STATUS_OK, "warning: some lines are left out here; there were too many at once");
    struct canvas c = {.terminal = terminal_of(STDOUT_FILENO)};
    for (size_t i = 0; i < page->count; i++) {
        const struct journal_entry *e = &page->entries[i];
        if (as_json)
            output_json(journal_entry_json(e));
        else
            journal_draw(&c, e->time, e->level, e->stage, e->text);
        output_canvas(&c);
    }
}

static enum exit_status print_logs(struct site *site)
{
    const struct arguments *a = site->arguments;
    struct journal_query query = {.stage = a->words[0]};
    struct error err;
    if (!read_query(a, &query, &err) || !check_stage(site, query.stage, &err))
        return complain(STATUS_USAGE, "%s", err.text);
    mention_older_log(site);
    for (bool more = true; more;) {
        struct journal_page page;
        bool ok = journal_read(site->storage.state_dir, query, &page, &err);
        print_page(&page, argument(a, "--json"));
        int pause = page.count > 0 ? FOLLOW_MS / 10 : FOLLOW_MS;
        query.after = page.cursor;
        query.last = JOURNAL_ALL;
        journal_page_free(&page);
        if (!ok)
            return complain_of(&err);
        more = argument(a, "-f") && output_is_read(pause);
    }
    return STATUS_OK;
}

static enum exit_status logs(const struct arguments *a)
{
    return site_with(a, SITE_INSPECT, print_logs);
}

const struct command logs_command = {
    .name = "logs",
    .usage = "[STAGE]",
    .summary = "print the log of one stage, or of all",
    .most_words = 1,
    .flags = {{"-f", NULL, "wait for more", "--follow"},
              {"-n", "N", "the last N lines, or all (100; with --since, all)", "--lines"},
              {"--level", "debug|info|warn|error", "only from this level up", NULL},
              {"--since", "TIME", "only since then: RFC 3339, or a duration such as 2h", NULL},
              FLAG_JSON,
              FLAG_STATE_DIR,
              FLAG_BROKERS},
    .run = logs,
};
