/* The supervisor reads the file, as it does for SIGHUP, so that both mean the same. */
#include "base/spec.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/site.h"
#include "supervisor/delta.h"

#include <stdio.h>

static void show_plan(const struct site *site, const json_t *plan)
{
    if (argument(site->arguments, "--json"))
        return;
    struct buf text = {0};
    delta_format(plan, true, &text);
    (void)fputs(buf_string(&text), stdout); /* main() checks it */
    buf_free(&text);
    size_t i = 0;
    const json_t *warning = NULL;
    json_array_foreach(json_object_get(plan, "warnings"), i, warning)
        complain(STATUS_OK, "warning: %s", json_string_value(warning));
    (void)fflush(stdout);
}

static void warn_of_variables(const struct site *site)
{
    const json_t *theirs = json_object_get(site->running, "hidden");
    const char *written = NULL;
    json_t *value = NULL;
    json_object_foreach(site->topology.hidden, written, value) {
        if (!slice_starts_with(slice_of(written), SLICE_LITERAL("${file:")) &&
            !json_equal(value, json_object_get(theirs, written)))
            complain(STATUS_OK,
                     "note: %s is taken from the environment that the topology was started in, "
                     "not from this one",
                     written);
    }
}

static enum exit_status conclude(const struct site *site, json_t *plan, const json_t *reply)
{
    const char *problems = spec_string(reply, "problems");
    bool dry_run = argument(site->arguments, "--dry-run");
    warn_of_variables(site);
    if (problems) {
        (void)fputs(problems, stderr);
        return complain(STATUS_USAGE, "nothing was changed");
    }
    if (plan && argument(site->arguments, "--json")) {
        json_object_set_new(plan, "dry_run", json_boolean(dry_run));
        json_object_set_new(plan, "ok", json_boolean(reply != NULL));
        output_json(json_incref(plan));
    }
    if (reply && dry_run)
        complain(STATUS_OK, "this was a dry run; nothing was changed");
    else if (reply && site->storage.kafka)
        complain(STATUS_OK, "applied on this host only; do the same on any other that runs %s",
                 site->storage.topology);
    return reply ? STATUS_OK : STATUS_FAILED;
}

static enum exit_status apply_site(struct site *site)
{
    json_t *request = json_pack(
        "{ss so so sb}", "op", "apply", "path", text_json(slice_of(site->full_path)), "label",
        text_json(slice_of(site->path)), "dry_run", argument(site->arguments, "--dry-run") != NULL);
    struct site_news news = {.on_plan = show_plan};
    json_t *reply = site_ask(site, request, &news);
    enum exit_status status = reply || news.plan ? conclude(site, news.plan, reply) : STATUS_FAILED;
    json_decref(news.plan);
    json_decref(reply);
    return status;
}

static enum exit_status apply(const struct arguments *a)
{
    return site_with(a, SITE_APPLY, apply_site);
}

const struct command apply_command = {
    .name = "apply",
    .usage = "",
    .summary = "move the running topology to the file's new content",
    .flags = {{"--dry-run", NULL, "print the plan, and change nothing", "-n"},
              FLAG_JSON,
              FLAG_STATE_DIR,
              FLAG_BROKERS},
    .run = apply,
};
