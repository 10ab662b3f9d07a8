/* `placement`: where the fragments of a lookup's table are, by the catalog that it has committed.
 */
#include "cli/placement.h"

#include "base/spec.h"
#include "cli/figure.h"
#include "cli/output.h"
#include "cli/request.h"

#include <stdio.h>

#define CATALOG_KEY SLICE_LITERAL("catalog")

enum {
    CATALOG_FORMAT = 1
};

struct survey {
    json_t *by;        /* or NULL */
    json_t *fragments; /* by number */
    bool unreadable;
};

static void set_count(json_t *object, const char *field, int64_t count)
{
    json_object_set_new(object, field, json_integer(count));
}

/* Each host counts its own work, but they all load the same rows. */
static void merge(json_t *fragment, const json_t *more)
{
    static const char *const counts[] = {"reads", "writes", "unflushed"};
    static const char *const sizes[] = {"rows", "bytes"};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        set_count(fragment, counts[i], spec_int(fragment, counts[i]) + spec_int(more, counts[i]));
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        set_count(fragment, sizes[i], MAX(spec_int(fragment, sizes[i]), spec_int(more, sizes[i])));
    if (spec_bool(more, "cached"))
        json_object_set_new(fragment, "cached", json_true());
}

static bool add_shard(void *context, struct slice key, struct slice value)
{
    (void)key;
    struct survey *c = context;
    json_t *stored = json_loadb(value.data, value.size, 0, NULL);
    c->unreadable |= spec_int(stored, "format") != CATALOG_FORMAT;
    if (!c->by)
        c->by = json_incref(json_object_get(stored, "by"));
    size_t i = 0;
    json_t *fragment = NULL;
    json_array_foreach(json_object_get(stored, "fragments"), i, fragment) {
        json_t *known = json_array_get(c->fragments, i);
        if (known)
            merge(known, fragment);
        else
            json_array_append(c->fragments, fragment);
    }
    json_decref(stored);
    return !c->unreadable;
}

static bool take_survey(const struct site *site, const json_t *spec, struct survey *c,
                        struct error *err)
{
    *c = (struct survey){.fragments = json_array()};
    return inspect_shared_state(site->inspector, spec_string(spec, "id"), SPACE_OPERATOR,
                                CATALOG_KEY, add_shard, c, err);
}

int64_t placement_unflushed(const struct site *site, const json_t *spec)
{
    struct survey c;
    struct error unused;
    bool ok = take_survey(site, spec, &c, &unused);
    int64_t rows = 0;
    for (size_t i = 0; ok && i < json_array_size(c.fragments); i++)
        rows += spec_int(json_array_get(c.fragments, i), "unflushed");
    json_decref(c.by);
    json_decref(c.fragments);
    return rows;
}

static void add_bound(struct buf *out, const json_t *bound)
{
    if (json_is_integer(bound))
        buf_format(out, "%lld", (long long)json_integer_value(bound));
}

static json_t *describe(const json_t *fragment, bool hashed)
{
    struct buf range = {0};
    add_bound(&range, json_object_get(fragment, "from"));
    buf_add(&range, slice_of(hashed ? "hash" : ".."));
    add_bound(&range, json_object_get(fragment, "to"));
    json_t *row = json_deep_copy(fragment);
    json_object_update_new(row, json_pack("{ss ss ss}", "range", buf_string(&range), "cached",
                                          spec_bool(fragment, "cached") ? "yes" : "no", "size",
                                          figure_bytes(json_object_get(fragment, "bytes")).text));
    buf_free(&range);
    return row;
}

static void print_totals(const json_t *fragments)
{
    long long cached = 0;
    long long moved = 0;
    long long unflushed = 0;
    size_t i = 0;
    const json_t *fragment = NULL;
    json_array_foreach(fragments, i, fragment) {
        cached += spec_bool(fragment, "cached");
        moved += spec_is(fragment, "place", "move");
        unflushed += spec_int(fragment, "unflushed");
    }
    printf("%zu fragment%s, %lld cached, %lld moved; %lld unflushed row%s\n", i, plural((int64_t)i),
           cached, moved, unflushed, plural(unflushed));
}

static void print_table(const json_t *document)
{
    static const char *const fields[] = {"range", "place",  "cached",    "rows", "size",
                                         "reads", "writes", "unflushed", NULL};
    const json_t *fragments = json_object_get(document, "fragments");
    json_t *rows = json_object();
    size_t i = 0;
    const json_t *fragment = NULL;
    json_array_foreach(fragments, i, fragment) {
        char number[24];
        (void)snprintf(number, sizeof number, "%lld", (long long)spec_int(fragment, "number"));
        json_object_set_new(rows, number, describe(fragment, spec_is(document, "by", "hash")));
    }
    output_table("FRAGMENT", rows, fields);
    json_decref(rows);
    print_totals(fragments);
}

static enum exit_status show(const struct site *site, const json_t *spec, const char *name)
{
    struct survey c;
    struct error err;
    bool ok = take_survey(site, spec, &c, &err);
    json_t *document =
        json_pack("{ss so? so}", "stage", name, "by", c.by, "fragments", c.fragments);
    enum exit_status status = STATUS_OK;
    if (!ok)
        status = complain_of(&err);
    else if (c.unreadable)
        status = complain(STATUS_FAILED,
                          "the catalog of %s is in a format that this etlctl does not know; use "
                          "the version that runs the stage",
                          name);
    else if (argument(site->arguments, "--json"))
        output_json(json_incref(document));
    else if (json_array_size(c.fragments) == 0)
        printf("%s has no fragments yet; they appear with its first records\n", name);
    else
        print_table(document);
    json_decref(document);
    return status;
}

/* An option whose variable is unset is null. */
static const char *find_unset_option(const json_t *spec)
{
    const char *option = NULL;
    json_t *value = NULL;
    json_object_foreach(json_object_get(json_object_get(spec, "options"), "lookup"), option,
                        value) {
        if (json_is_null(value))
            return option;
    }
    return NULL;
}

static enum exit_status flush(const struct site *site, const json_t *spec, const char *name)
{
    const char *unset = site->running ? NULL : find_unset_option(spec);
    if (unset)
        return complain(
            STATUS_USAGE,
            "%s does not run here, so --flush needs its '%s'; set the variable in that option",
            name, unset);
    json_t *reply = request_make(site, spec, json_pack("{ss}", "action", "flush"));
    enum exit_status status = reply ? STATUS_OK : STATUS_FAILED;
    json_decref(reply);
    return status;
}

static enum exit_status handle_placement(struct site *site)
{
    const char *name = site->arguments->words[0];
    const json_t *spec = site_stage(site, name);
    if (!spec)
        return STATUS_USAGE;
    if (!spec_is(spec, "kind", "lookup"))
        return complain(STATUS_USAGE, "%s has no fragments; that takes a 'lookup' stage", name);
    enum exit_status status =
        argument(site->arguments, "--flush") ? flush(site, spec, name) : STATUS_OK;
    return status == STATUS_OK ? show(site, spec, name) : status;
}

static enum exit_status placement(const struct arguments *a)
{
    return site_with(a, SITE_READ, handle_placement);
}

const struct command placement_command = {
    .name = "placement",
    .usage = "STAGE",
    .summary = "show where a lookup keeps each fragment of its table",
    .fewest_words = 1,
    .most_words = 1,
    .needs_input = true,
    .flags = {{"--flush", NULL, "first write every update back to PostgreSQL", NULL},
              FLAG_JSON,
              FLAG_STATE_DIR,
              FLAG_BROKERS},
    .run = placement,
};
