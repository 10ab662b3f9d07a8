#include "operators/lookup/tasks.h"

#include "base/jwalk.h"
#include "base/spec.h"
#include "base/text.h"
#include "base/units.h"

#include <stdlib.h>

enum {
    LONGEST_SHOWN = 100,
    /* A fetch of keys aims at so many bytes. It begins small, as the rows' size is unknown. */
    LOAN_BYTES = MIB(16),
    FIRST_KEYS = 64,
    KEYS_GROWTH = 8,
};

void tasks_init(struct tasks *t)
{
    const struct dimension *d = t->dimension;
    const char *mark = spec_string(t->options, "update_when");
    t->updates = spec_string(t->options, "updates");
    t->has_mark = mark != NULL;
    t->most_keys = FIRST_KEYS;
    const char **paths = mem_zeroed(2 * d->key_count + 1, sizeof *paths);
    for (size_t i = 0; i < d->key_count; i++) {
        paths[i] = d->key[i]->path;
        paths[d->key_count + i] = d->key[i]->column->name;
    }
    paths[2 * d->key_count] = mark;
    t->fields = fields_new(paths, 2 * d->key_count + t->has_mark);
    t->found = mem_zeroed(2 * d->key_count + 1, sizeof *t->found);
    free(paths);
    if (spec_string(t->options, "into")) {
        jwalk_quote(&t->into, spec_slice(t->options, "into"));
        buf_add_byte(&t->into, ':');
    }
}

void tasks_free(struct tasks *t)
{
    if (t->fields)
        fields_free(t->fields);
    free(t->found);
    free(t->list);
    round_free(&t->round);
    buf_free(&t->into);
    buf_free(&t->keys);
    buf_free(&t->output);
    rows_clear(&t->loans);
    change_free(&t->change);
    scratch_free(&t->scratch);
}

static bool is_update(struct tasks *t, const struct ticket *ticket)
{
    if (t->updates)
        return ticket->from && strcmp(ticket->from, t->updates) == 0;
    return t->has_mark && encode_is_true(t->found[2 * t->dimension->key_count], &t->scratch.text);
}

/* Appends its key, or else what is wrong. */
static enum task_kind read_task(struct tasks *t, const struct ticket *ticket)
{
    const struct dimension *d = t->dimension;
    size_t start = t->keys.size;
    if (!fields_read(t->fields, ticket->record.value, t->found) ||
        jwalk_trim(ticket->record.value).data[0] != '{') {
        buf_format(&t->keys, "the record is not a JSON object");
        return TASK_BAD;
    }
    bool updates = is_update(t, ticket);
    const struct slice *fields = t->found + (updates ? d->key_count : 0);
    const struct attribute *bad = key_add(&t->keys, d, fields, &t->scratch);
    if (!bad)
        return updates ? TASK_UPDATE : TASK_LOOKUP;
    t->keys.size = start;
    buf_format(&t->keys, "the %s's field '%s' is missing, null or no %s, so it names no row of %s",
               updates ? "update" : "record", updates ? bad->column->name : bad->path,
               bad->column->type, d->table->quoted);
    return updates ? TASK_BAD : TASK_KEYLESS;
}

static struct slice key_of(const struct tasks *t, const struct task *task)
{
    return (struct slice){buf_slice(&t->keys).data + task->key_at, task->key_size};
}

void tasks_read(struct tasks *t)
{
    if (t->capacity < t->round.count) {
        t->capacity = t->round.capacity;
        t->list = mem_resize(t->list, t->capacity, sizeof *t->list);
    }
    for (; t->count < t->round.count; t->count++) {
        struct task *task = &t->list[t->count];
        *task = (struct task){.key_at = t->keys.size};
        task->kind = read_task(t, t->round.tickets[t->count]);
        task->key_size = t->keys.size - task->key_at;
        if (task->kind != TASK_LOOKUP && task->kind != TASK_UPDATE)
            continue;
        task->fragment = (uint32_t)dimension_fragment(t->dimension, key_of(t, task));
        struct fragment *f = &t->cache->fragments[task->fragment];
        ++*(task->kind == TASK_LOOKUP ? &f->round_reads : &f->round_writes);
    }
}

void tasks_list_missing(struct tasks *t, struct rows *keys, bool *needs)
{
    if (t->loans.bytes > LOAN_BYTES / 2)
        rows_clear(&t->loans);
    for (const struct task *task = t->list + t->next;
         task < t->list + t->count && keys->map.count < t->most_keys; task++) {
        const struct fragment *f = &t->cache->fragments[task->fragment];
        bool stays = f->is_cached && !f->is_leaving;
        if (task->kind != TASK_LOOKUP || f->is_coming || (stays && f->rows.uncertain == 0))
            continue;
        const struct known *known = rows_find(stays ? &f->rows : &t->loans, key_of(t, task));
        if (known ? known->presence != ROW_UNCERTAIN : stays)
            continue;
        rows_set(keys, key_of(t, task), ROW_ABSENT, SLICE_NONE);
        needs[task->fragment] = true;
    }
}

static struct rows *rows_of(struct tasks *t, size_t fragment)
{
    struct fragment *f = &t->cache->fragments[fragment];
    return f->is_cached ? &f->rows : &t->loans;
}

void tasks_take_keys(struct tasks *t, const struct rows *keys)
{
    struct slice key;
    const struct known *row = NULL;
    size_t found = 0;
    size_t bytes = 0;
    for (size_t cursor = 0; (row = map_next(&keys->map, &cursor, &key));) {
        rows_set(rows_of(t, dimension_fragment(t->dimension, key)), key, row->presence,
                 (struct slice){row->json, row->size});
        found += row->presence == ROW_PRESENT;
        bytes += row->size;
    }
    if (found > 0)
        t->row_size = bytes / found;
    t->most_keys = MIN(MAX(t->most_keys, keys->map.count * KEYS_GROWTH),
                       LOAN_BYTES / (t->row_size + ROW_OVERHEAD) + 1);
}

static void add_member(struct buf *out, struct slice name, struct slice value)
{
    if (out->size > 1)
        buf_add_byte(out, ',');
    buf_add(out, name);
    buf_add(out, value);
}

/* The record's own fields keep their bytes, but for those that the row replaces. */
static struct slice enrich(struct tasks *t, struct slice record, struct slice row)
{
    struct buf *out = &t->output;
    out->size = 0;
    buf_add_byte(out, '{');
    for (struct jwalk w = jwalk_into(jwalk_trim(record)); jwalk_next(&w);)
        if (!map_find(&t->dimension->added_names, jwalk_text(w.name, &t->scratch.text)))
            add_member(out, SLICE_NONE, slice_between(w.name.data, w.value.data + w.value.size));
    if (t->into.size > 0)
        add_member(out, buf_slice(&t->into), row);
    else if (row.size > strlen("{}"))
        add_member(out, SLICE_NONE, (struct slice){row.data + 1, row.size - 2});
    buf_add_byte(out, '}');
    return buf_slice(out);
}

static void give_up(struct tasks *t, struct ticket *ticket, struct slice reason)
{
    char *text = slice_string(reason);
    host_give_up(t->host, ticket, &(struct failure){.reason = text});
    free(text);
}

static void give_up_on_key(struct tasks *t, struct ticket *ticket, const struct task *task,
                           const char *what)
{
    struct buf reason = {0};
    buf_format(&reason, "%s has %s with", t->dimension->table->quoted, what);
    struct slice rest = key_of(t, task);
    for (size_t i = 0; i < t->dimension->key_count; i++) {
        size_t size = strnlen(rest.data, rest.size);
        buf_format(&reason, "%s %s = ", i > 0 ? " and" : "", t->dimension->key[i]->column->name);
        text_escape(&reason, (struct slice){rest.data, MIN(size, LONGEST_SHOWN)});
        rest = slice_from(rest, MIN(size + 1, rest.size));
    }
    give_up(t, ticket, buf_slice(&reason));
    buf_free(&reason);
}

static void miss(struct tasks *t, struct ticket *ticket, const struct task *task)
{
    if (spec_is(t->options, "missing", "keep"))
        host_emit(t->host, ticket, &(struct output){.value = ticket->record.value});
    if (!spec_is(t->options, "missing", "dead_letter"))
        host_finish(t->host, ticket);
    else if (task->kind == TASK_KEYLESS)
        give_up(t, ticket, key_of(t, task));
    else
        give_up_on_key(t, ticket, task, "no row");
}

/* False if only the server can answer. */
static bool look_up(struct tasks *t, struct ticket *ticket, const struct task *task)
{
    struct fragment *f = &t->cache->fragments[task->fragment];
    const struct known *row = rows_find(rows_of(t, task->fragment), key_of(t, task));
    if (row ? row->presence == ROW_UNCERTAIN : !f->is_cached)
        return false;
    f->reads++;
    if (!row || row->presence == ROW_ABSENT) {
        miss(t, ticket, task);
    } else if (row->presence == ROW_SEVERAL) {
        give_up_on_key(t, ticket, task, "several rows");
    } else {
        struct slice value = enrich(t, ticket->record.value, (struct slice){row->json, row->size});
        host_emit(t->host, ticket, &(struct output){.value = value});
        host_finish(t->host, ticket);
    }
    return true;
}

static void update(struct tasks *t, struct ticket *ticket, const struct task *task)
{
    struct fragment *f = &t->cache->fragments[task->fragment];
    struct rows *rows = rows_of(t, task->fragment);
    struct slice key = key_of(t, task);
    const struct known *row = rows_find(rows, key);
    change_read(&t->change, t->dimension, jwalk_trim(ticket->record.value));
    if (row || f->is_cached)
        change_apply(&t->change, t->dimension, rows, key, row);
    updates_add(t->journal, task->fragment, key, t->change.is_certain ? t->change.shape : 0,
                ticket);
    t->journal->is_tied |= t->dimension->has_ties && !t->change.is_certain;
    f->writes++;
    host_keep(ticket);
    host_finish(t->host, ticket);
}

enum progress tasks_run(struct tasks *t)
{
    bool has_room = true;
    int64_t hits = 0;
    int64_t lookups = 0;
    for (; t->next < t->count && (has_room = host_has_room(t->host));
         t->round.tickets[t->next++] = NULL) {
        const struct task *task = &t->list[t->next];
        struct ticket *ticket = t->round.tickets[t->next];
        if (task->kind == TASK_LOOKUP) {
            if (!look_up(t, ticket, task))
                break;
            struct fragment *f = &t->cache->fragments[task->fragment];
            lookups++;
            hits += f->is_cached && !f->is_fresh;
            f->is_fresh = false;
        } else if (task->kind == TASK_UPDATE) {
            update(t, ticket, task);
        } else if (task->kind == TASK_KEYLESS) {
            miss(t, ticket, task);
        } else {
            give_up(t, ticket, key_of(t, task));
        }
    }
    if (lookups > 0)
        host_count_cache(t->host, hits, lookups - hits);
    t->cache->has_changed = true;
    return t->next == t->count ? PROGRESS_DONE
           : has_room          ? PROGRESS_NEEDS_SERVER
                               : PROGRESS_NO_ROOM;
}

void tasks_clear(struct tasks *t)
{
    host_release(t->host, &t->round);
    t->count = t->next = t->keys.size = 0;
    rows_clear(&t->loans);
    for (size_t i = 0; i < t->cache->count; i++)
        t->cache->fragments[i].round_reads = t->cache->fragments[i].round_writes = 0;
}
