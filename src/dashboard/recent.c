#include "dashboard/recent.h"

#include "adapters/letter.h"
#include "adapters/plan.h"
#include "base/clock.h"
#include "base/spec.h"
#include "base/text.h"
#include "base/units.h"
#include "supervisor/journal_read.h"

#include <stdlib.h>

enum {
    MOST_RECORDS = 25,
    MOST_ENTRIES = 200,
    MOST_LETTERS = 50,
    /* How far back open letters are looked for, among those that are gone. */
    LETTER_REACH = 2000,
    LONGEST_TEXT = KIB(4),
};

static void set_text(json_t *item, const char *name, struct slice text)
{
    if (text.size > LONGEST_TEXT) {
        char *size_name = mem_format("%s_size", name);
        json_object_set_new(item, size_name, json_integer((json_int_t)text.size));
        free(size_name);
        /* Not within a character. */
        text.size = LONGEST_TEXT;
        while (text.size > LONGEST_TEXT - 3 && (text.data[text.size] & 0xc0) == 0x80)
            text.size--;
    }
    json_object_set_new(item, name, text_json(text));
}

/* Takes the item, and drops the oldest beyond `most`. */
static void add_newest(json_t *list, json_t *item, size_t most)
{
    json_array_insert_new(list, 0, item);
    json_array_remove(list, most);
}

/* Takes the result. */
static json_t *result_if(bool ok, json_t *result)
{
    if (ok)
        return result;
    json_decref(result);
    return NULL;
}

static bool add_record(void *list, const struct record *record)
{
    json_t *item = json_pack("{ss si sI}", "time", clock_format(record->time).text, "partition",
                             record->partition, "offset", (json_int_t)record->offset);
    set_text(item, "key", record->key);
    set_text(item, "record", record->value);
    add_newest(list, item, MOST_RECORDS);
    return true;
}

json_t *recent_records(const struct source *from, struct error *err)
{
    const struct topic topic = plan_topic(from->subject);
    json_t *list = json_array();
    bool ok = inspect_records(from->inspector, &topic, (struct inspect_range){.last = MOST_RECORDS},
                              add_record, list, err);
    return result_if(ok, json_pack("{so}", "records", list));
}

json_t *recent_log(const struct source *from, struct error *err)
{
    const struct journal_query query = {.stage = spec_string(from->subject, "name"),
                                        .last = MOST_ENTRIES};
    struct journal_page page = {0};
    json_t *list = json_array();
    bool ok = journal_read(from->state_dir, query, &page, err);
    for (size_t i = 0; ok && i < page.count; i++) {
        json_t *item = journal_entry_json(&page.entries[i]);
        json_object_set_new(item, "serial", json_integer(page.entries[i].serial));
        set_text(item, "text", slice_of(page.entries[i].text));
        add_newest(list, item, MOST_ENTRIES);
    }
    journal_page_free(&page);
    return result_if(ok, json_pack("{so}", "entries", list));
}

struct sieve {
    json_t *open; /* letters by number, oldest first */
    int64_t gone, read;
};

static bool strike_gone(void *context, struct slice key, struct slice value)
{
    (void)value;
    struct sieve *s = context;
    if (key.size > 0 && key.data[0] == LETTER_GONE) {
        char *number = slice_string(slice_from(key, 1));
        json_object_del(s->open, number);
        free(number);
        s->gone++;
    }
    return true;
}

/* The end of a module's output tells why it failed, so that is what has to fit. */
static struct slice last_lines(struct slice text)
{
    const char *end = NULL;
    while (text.size > LONGEST_TEXT && (end = memchr(text.data, '\n', text.size - 1)))
        text = slice_between(end + 1, text.data + text.size);
    return text;
}

static bool add_letter(void *context, const struct record *record)
{
    static const char *const texts[] = {"number", "time", "reason", "key", "input", "record"};
    struct sieve *s = context;
    json_t *letter = letter_read(record->value);
    if (spec_string(letter, "number")) {
        json_t *item = json_pack("{sI}", "attempts", (json_int_t)spec_int(letter, "attempts"));
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            set_text(item, texts[i], spec_slice(letter, texts[i]));
        set_text(item, "stderr", last_lines(spec_slice(letter, "stderr")));
        json_object_set_new(s->open, spec_string(letter, "number"), item);
    }
    json_decref(letter);
    s->read++;
    return true;
}

/* The letters that are gone may be too many to hold. So a first pass only counts them, to learn how
 * far back to read, and a second strikes them out of what was read. */
json_t *recent_letters(const struct source *from, struct error *err)
{
    const json_t *outputs = json_object_get(from->subject, "outputs");
    const struct topic dead = plan_topic(json_array_get(outputs, json_array_size(outputs) - 1));
    struct sieve s = {.open = json_object()};
    bool ok = inspect_shared_state(from->inspector, dead.stage, SPACE_DEAD, SLICE_NONE, strike_gone,
                                   &s, err);
    const struct inspect_range range = {.last = MIN(MOST_LETTERS + 1 + s.gone, LETTER_REACH)};
    ok = ok && inspect_records(from->inspector, &dead, range, add_letter, &s, err) &&
         inspect_shared_state(from->inspector, dead.stage, SPACE_DEAD, SLICE_NONE, strike_gone, &s,
                              err);
    json_t *list = json_array();
    const char *number = NULL;
    json_t *item = NULL;
    json_object_foreach(s.open, number, item)
        add_newest(list, json_incref(item), MOST_LETTERS);
    bool more = json_object_size(s.open) > MOST_LETTERS || s.read >= range.last;
    json_decref(s.open);
    return result_if(ok, json_pack("{so sb}", "letters", list, "more", more));
}
