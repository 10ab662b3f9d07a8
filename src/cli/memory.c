#include "cli/memory.h"

#include "base/clock.h"
#include "base/jscan.h"
#include "base/jwalk.h"
#include "base/pack.h"
#include "base/spec.h"
#include "base/text.h"
#include "operators/join/queues.h"
#include "operators/key_filter.h"
#include "operators/operator.h"

#include <inttypes.h>

void memory_show_text(struct buf *out, struct slice text)
{
    json_t *string = text_json(text);
    jwalk_quote(out, (struct slice){json_string_value(string), json_string_length(string)});
    json_decref(string);
}

static void show_json(struct buf *out, struct slice value)
{
    if (jscan_valid(value))
        jwalk_compact(out, jwalk_trim(value));
    else /* the stage was of another kind when it stored this */
        memory_show_text(out, value);
}

static bool make_json(const json_t *spec, const char *text, struct buf *value, struct error *err)
{
    (void)spec;
    if (!text)
        return error_set(err, "give a VALUE after the KEY");
    if (!jscan_valid(slice_of(text)))
        return error_set(
            err, "a module's state is JSON, and '%s' is not; a string needs its double quotes",
            text);
    struct slice json = jwalk_trim(slice_of(text));
    if (!jwalk_is_null(json))
        jwalk_compact(value, json);
    return true;
}

static void show_last_pass(struct buf *out, struct slice value)
{
    memory_show_text(out, slice_of(clock_format(key_filter_time(value)).text));
}

static bool make_pass(const json_t *spec, const char *text, struct buf *value, struct error *err)
{
    const json_t *options = json_object_get(spec, "options");
    if (!text && spec_is(json_object_get(options, "key_filter"), "pass", "changed"))
        return error_set(err, "give a VALUE after the KEY: the record to compare later ones with");
    key_filter_entry(options, slice_of(text ? text : ""), clock_wall(), value);
    return true;
}

static void show_last_run(struct buf *out, struct slice value)
{
    buf_format(out, "{\"last_run\":%" PRIu64 "}", unpack_u64(&(struct unpacker){.rest = value}));
}

static bool make_cursor(const json_t *spec, const char *text, struct buf *value, struct error *err)
{
    (void)spec;
    if (!text || !*text)
        return error_set(err, "give a VALUE for the cursor, or 'etlctl state forget' it");
    buf_add(value, slice_of(text));
    return true;
}

static bool make_bookmarks(const json_t *spec, const char *text, struct buf *value,
                           struct error *err)
{
    if (!text || !*text)
        return error_set(err, "give a VALUE for the tap's state, or 'etlctl state forget' it");
    return make_json(spec, text, value, err);
}

const struct memory *memory_of(const json_t *spec)
{
    static const struct memory of_module = {"key", SPACE_KEYS, true, .show = show_json,
                                            .make = make_json};
    static const struct memory of_filter = {
        "key", SPACE_KEYS, true, .shows_text = true, .show = show_last_pass, .make = make_pass};
    static const struct memory of_join = {"key", SPACE_KEYS, true, .show = queues_show};
    static const struct memory of_deletes = {"key", SPACE_KEYS, true, .show = show_last_run};
    static const struct memory of_cursor = {
        "cursor",           SPACE_OPERATOR,           .is_cursor = true,
        .shows_text = true, .show = memory_show_text, .make = make_cursor};
    static const struct memory of_tap = {"cursor", SPACE_OPERATOR, .is_cursor = true,
                                         .show = show_json, .make = make_bookmarks};
    static const struct memory of_files = {.noun = "bookmark", .space = SPACE_OPERATOR};
    const json_t *options = json_object_get(spec, "options");
    if (spec_is(spec, "kind", "key_filter"))
        return &of_filter;
    if (spec_is(spec, "kind", "join"))
        return &of_join;
    if (spec_is(spec, "kind", "file") && spec_is(spec, "role", "source"))
        return &of_files;
    if (spec_is(spec, "role", "source") && spec_is(options, "protocol", "singer"))
        return &of_tap;
    return spec_bool(options, "state")          ? &of_module
           : spec_bool(options, "deletes")      ? &of_deletes
           : json_object_get(options, "cursor") ? &of_cursor
                                                : NULL;
}

bool memory_digest(const json_t *spec, const char *record, struct buf *digest)
{
    const json_t *options = json_object_get(spec, "options");
    const json_t *own = json_object_get(options, "key_filter");
    if (!spec_is(own, "pass", "new") || json_object_get(own, "by") ||
        json_object_get(options, "key") || scope_by_key(spec) == SCOPE_KEYED)
        return false;
    key_filter_key(options, slice_of(record), digest);
    return true;
}
