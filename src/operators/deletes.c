#include "operators/deletes.h"

#include "base/field.h"
#include "base/jwalk.h"
#include "base/log.h"
#include "base/pack.h"
#include "base/spec.h"

#include <stdlib.h>

enum {
    SWEEP_STEP = 4000
};

static json_t *parse_limit(struct checker *c, const struct option *option, const struct node *node)
{
    static const char what[] = "a count such as 100, or a share such as 50%";
    json_t *text = option_expand(c, option, node, what);
    if (!text)
        return NULL;
    const char *start = json_string_value(text);
    char *rest = NULL;
    double number = strtod(start, &rest);
    json_t *value = NULL;
    if (rest > start && strcmp(rest, "%") == 0 && number >= 0 && number <= 100)
        value = json_real(number);
    else if (*start && !start[strspn(start, "0123456789")] && number < 1e15)
        value = json_integer((json_int_t)number);
    json_decref(text);
    return value ? value : option_expected(c, option, node, "%s", what);
}

const struct option deletes_options[] = {
    {"deletes", .parse = option_bool,
     .help = "Emit a record for each key that has vanished since the last run"},
    {"max_deletes", parse_limit, .fallback = "50%",
     .help = "Fail the run if more keys than this have vanished: a count or a share"},
    {0},
};

void deletes_check(struct draft *d)
{
    if (!spec_bool(d->options, "deletes"))
        draft_refuse(d, "max_deletes", "needs 'deletes: true'");
    else if (json_object_get(d->options, "cursor"))
        draft_refuse(d, "deletes", "is for a source that lists everything, so not with 'cursor'");
    else if (!json_object_get(d->options, "key"))
        draft_refuse(d, "deletes", "needs 'key', to tell which records have vanished");
}

static void store_runs(struct deletes *d)
{
    d->entry.size = 0;
    pack_u64(&d->entry, d->run);
    pack_u64(&d->entry, (uint64_t)d->known);
    host_put(d->host, NULL, SPACE_OPERATOR, DELETES_RUNS_KEY, buf_slice(&d->entry));
}

bool deletes_begin(struct deletes *d)
{
    struct unpacker u = {0};
    if (!host_get(d->host, NULL, SPACE_OPERATOR, DELETES_RUNS_KEY, &u.rest))
        return false;
    d->run = unpack_u64(&u) + 1;
    d->known = (int64_t)unpack_u64(&u);
    d->listed = d->vanished = 0;
    d->unsure = d->emitting = false;
    store_runs(d);
    return true;
}

/* Appends members for the paths that begin with `prefix`, nested as the paths say. */
static void add_fields(struct buf *out, struct slice record, const json_t *paths,
                       struct slice prefix)
{
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const char *path = json_string_value(json_array_get(paths, i));
        if (!slice_starts_with(slice_of(path), prefix))
            continue;
        struct slice name = {path + prefix.size, strcspn(path + prefix.size, ".")};
        struct slice through = {path, prefix.size + name.size + 1}; /* with its '.' or NUL */
        bool seen = false;
        for (size_t j = 0; j < i; j++)
            seen |= strncmp(json_string_value(json_array_get(paths, j)), path, through.size) == 0;
        if (seen)
            continue;
        jwalk_quote(out, name);
        buf_add_byte(out, ':');
        if (name.data[name.size] == '.') {
            buf_add_byte(out, '{');
            add_fields(out, record, paths, through);
            out->data[out->size - 1] = '}';
        } else {
            jwalk_compact(out, field_find(record, slice_of(path)));
        }
        buf_add_byte(out, ',');
    }
}

void deletes_take(struct deletes *d, const struct piece *piece)
{
    const json_t *paths = json_object_get(d->options, "key");
    struct error no_key;
    if (piece->problem || piece->frame.full_size > piece->frame.text.size ||
        !jscan_valid(piece->frame.text)) {
        d->unsure = true;
    } else if (field_key(&d->key, piece->frame.text, paths, &no_key)) {
        d->entry.size = 0;
        pack_u64(&d->entry, d->run);
        buf_add_byte(&d->entry, '{');
        add_fields(&d->entry, jwalk_trim(piece->frame.text), paths, SLICE_LITERAL(""));
        buf_add(&d->entry, SLICE_LITERAL("\"_deleted\":true}"));
        host_put(d->host, NULL, SPACE_KEYS, buf_slice(&d->key), buf_slice(&d->entry));
    }
}

/* The first sweep only counts. The second gathers what to emit in `entry`. */
static bool has_vanished(void *context, struct slice key, struct slice entry)
{
    struct deletes *d = context;
    struct unpacker u = {.rest = entry};
    bool vanished = unpack_u64(&u) != d->run;
    if (!d->emitting) {
        d->vanished += vanished;
        d->listed += !vanished;
    } else if (vanished) {
        pack_slice(&d->entry, key);
        pack_slice(&d->entry, u.rest);
    }
    return vanished && d->emitting;
}

static bool check_limit(const struct deletes *d, struct error *err)
{
    const json_t *limit = json_object_get(d->options, "max_deletes");
    int64_t before = MAX(d->known, d->vanished);
    double most = json_number_value(limit) * (json_is_real(limit) ? (double)before / 100 : 1);
    return (double)d->vanished <= most ||
           error_set(err,
                     "%lld of %lld keys have vanished, which is more than 'max_deletes'; if "
                     "they are really gone, raise it for one run",
                     (long long)d->vanished, (long long)before);
}

int deletes_step(struct deletes *d, struct error *err)
{
    if (d->unsure) {
        log_say(LOG_WARN, host_name(d->host),
                "no key counts as deleted after this run, as some of its output was unreadable");
        return 0;
    }
    d->entry.size = 0;
    bool more = host_sweep(d->host, SPACE_KEYS, &d->sweep, SWEEP_STEP, has_vanished, d);
    struct ticket *ticket = host_begin(d->host);
    for (struct unpacker u = {.rest = buf_slice(&d->entry)}; u.rest.size > 0;) {
        struct output output = {.key = unpack_slice(&u), .has_key = true};
        output.value = unpack_slice(&u);
        host_emit(d->host, ticket, &output);
    }
    host_finish(d->host, ticket);
    if (more)
        return 1;
    if (!d->emitting && d->vanished > 0) {
        d->emitting = true;
        return check_limit(d, err) ? 1 : -1;
    }
    d->known = d->listed;
    store_runs(d);
    return 0;
}

void deletes_free(struct deletes *d)
{
    buf_free(&d->sweep.next);
    buf_free(&d->key);
    buf_free(&d->entry);
}
