/* `split`: a record for each element of an array. */
#include "base/field.h"
#include "base/jscan.h"
#include "base/jwalk.h"
#include "base/spec.h"
#include "base/units.h"
#include "operators/operator.h"

#include <stdlib.h>

#define WHOLE_RECORD "."

enum {
    ROUND_SIZE = 256,
    /* A record's elements commit together, each with a copy of its key and label. */
    MOST_COPIED = MIB(256),
    COST_OF_ELEMENT = 16,
};

struct split {
    struct host *host;
    const char *path;
    struct round round;
    struct buf line;
};

static json_t *parse_path(struct checker *c, const struct option *option, const struct node *node)
{
    if (slice_equal(node->text, SLICE_LITERAL(WHOLE_RECORD)))
        return json_string(WHOLE_RECORD);
    if (node->type == NODE_TEXT &&
        (strstr(node->text.data, "[]") || strstr(node->text.data, "[*]")))
        return option_expected(c, option, node, "the path of the array itself, such as items");
    return option_field(c, option, node);
}

static const struct option options[] = {
    {"split", parse_path,
     .help = "The field whose elements become records, or . if the record is the array"},
    {0},
};

static void *split_open(struct host *host, const json_t *all, struct error *err)
{
    (void)err;
    struct split *s = mem_zeroed(1, sizeof *s);
    *s = (struct split){.host = host, .path = spec_string(all, "split")};
    return s;
}

static void split_shrink(void *self)
{
    struct split *s = self;
    buf_free(&s->line);
}

static void split_close(void *self)
{
    struct split *s = self;
    round_free(&s->round);
    split_shrink(s);
    free(s);
}

static const char *type_of(struct slice value)
{
    char first = value.data[0];
    return first == '{'                   ? "an object"
           : first == '"'                 ? "a string"
           : first == 't' || first == 'f' ? "a boolean"
                                          : "a number";
}

/* Null will do: like an empty array, it has no elements. */
static bool find_array(const char *path, struct slice record, struct slice *array,
                       struct error *err)
{
    if (!jscan_valid(record))
        return error_set(err, "the record is not JSON, so it has no array to split");
    bool is_whole = strcmp(path, WHOLE_RECORD) == 0;
    *array = is_whole ? jwalk_trim(record) : field_find(jwalk_trim(record), slice_of(path));
    if (!array->data)
        return error_set(err,
                         "the record has no field '%s' to split; if it need not have one, "
                         "put a 'filter' before this stage",
                         path);
    if (array->data[0] == '[' || jwalk_is_null(*array))
        return true;
    return is_whole ? error_set(err, "the record is %s, not an array", type_of(*array))
                    : error_set(err, "the field '%s' is %s, not an array", path, type_of(*array));
}

static bool check_count(const struct record *record, struct slice array, struct error *err)
{
    size_t most = MOST_COPIED / (record->key.size + record->label.size + COST_OF_ELEMENT);
    size_t count = 0;
    for (struct jwalk w = jwalk_into(array); array.size / 2 > most && jwalk_next(&w);)
        count++;
    return count <= most ||
           error_set(err, "the array has %zu elements, and with a key this long %zu can be split",
                     count, most);
}

static void split_record(struct split *s, struct ticket *t)
{
    struct slice array = SLICE_NONE;
    struct error err;
    if (!find_array(s->path, t->record.value, &array, &err) ||
        !check_count(&t->record, array, &err)) {
        host_give_up(s->host, t, &(struct failure){.reason = err.text});
        return;
    }
    for (struct jwalk w = jwalk_into(array); jwalk_next(&w);)
        host_emit(s->host, t, &(struct output){.value = field_on_one_line(w.value, &s->line)});
    host_finish(s->host, t);
}

static void split_work(void *self)
{
    struct split *s = self;
    while (round_renew(s->host, &s->round, ROUND_SIZE))
        for (size_t i = 0; i < s->round.count; i++)
            split_record(s, s->round.tickets[i]);
}

const struct operator_kind split_kind = {
    .kind = {"split", ROLE_PROCESSOR, {options}, NULL},
    .needs = needs_nothing,
    .open = split_open,
    .close = split_close,
    .work = split_work,
    .shrink = split_shrink,
};
