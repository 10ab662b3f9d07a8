#include "cli/aftermath.h"

#include "base/spec.h"
#include "topics/topic.h"

/* Dead letters are new each time, so no stage meets them twice. */
static bool reads(const json_t *spec, const char *upstream)
{
    size_t i = 0;
    json_t *input = NULL;
    json_array_foreach(json_object_get(spec, "inputs"), i, input) {
        if (spec_is(input, "upstream", upstream) &&
            !spec_is(json_object_get(input, "topic"), "output", TOPIC_DEAD))
            return true;
    }
    return false;
}

static void spread(const json_t *stages, const char *from, json_t *reached)
{
    json_object_set_new(reached, from, json_null());
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach((json_t *)stages, name, spec) {
        if (!json_object_get(reached, name) && reads(spec, from))
            spread(stages, name, reached);
    }
}

static void add(json_t *list, const char *stage, const char *effect, json_t *advice)
{
    json_array_append_new(
        list, json_pack("{ss ss so}", "stage", stage, "effect", effect, "advice", advice));
}

static void judge(json_t *list, const json_t *spec, const char *replayed, bool is_made)
{
    const char *name = spec_string(spec, "name");
    bool is_replayed = strcmp(name, replayed) == 0;
    const char *when = is_made ? "and replay again" : "first";
    if (spec_is(spec, "kind", "key_filter") && is_replayed)
        add(list, name, "forgets",
            json_string("first forgets the keys that it passed in that time, so they pass again"));
    else if (spec_is(spec, "kind", "key_filter"))
        add(list, name, "holds_back",
            json_sprintf("is a key filter, and holds back what it has seen; to let all through, "
                         "'etlctl state forget %s --yes' %s",
                         name, when));
    if (spec_is(spec, "kind", "join") && is_replayed)
        add(list, name, "forgets",
            json_string("first forgets what has waited since that time, and joins it anew; a "
                        "record whose partner is older ends as unmatched"));
    else if (spec_is(spec, "kind", "join"))
        add(list, name, "joins_again",
            json_string("is a join, where they wait for new partners, and else end as unmatched"));
    if (spec_bool(json_object_get(spec, "options"), "state"))
        add(list, name, "counts_twice",
            json_sprintf("keeps state, in which they count twice; to build it anew, pause %s, "
                         "'etlctl state forget %s --yes', replay with no --since, and resume",
                         replayed, name));
    if (spec_is(spec, "role", "sink") && spec_is(spec, "kind", "file"))
        add(list, name, "appends",
            json_string("appends them to its file again; take the last line for each key, or move "
                        "the file away first"));
    else if (spec_is(spec, "role", "sink"))
        add(list, name, "gets_again",
            json_string("is a sink, and gets them again; it should upsert"));
}

json_t *aftermath_find(const json_t *stages, const char *replayed, bool is_made)
{
    json_t *list = json_array();
    json_t *reached = json_object();
    spread(stages, replayed, reached);
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach((json_t *)stages, name, spec) {
        if (json_object_get(reached, name))
            judge(list, spec, replayed, is_made);
    }
    json_decref(reached);
    return list;
}
