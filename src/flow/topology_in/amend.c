/* Moves the conditions of `filter` stages into the query of the `postgres` source before them, in
 * the topology's own text. Every stage that stays gets the same records and makes the same dead
 * letters, and its stored positions still hold. */
#include "flow/topology_in/topology_in.h"

#include "adapters/kinds.h"
#include "flow/sql_in/traits.h"
#include "flow/sql_out/sql_out.h"
#include "flow/topology_in/amend.h"
#include "flow/topology_in/yaml_edit.h"
#include "operators/postgres/source_sql.h"

#include <stdio.h>

#define ALL_ROWS "all_rows"

/* One of the filters that follow a source, each the only reader of the stage before. */
struct sieve {
    struct station stage;
    struct conjunct *conjuncts; /* those that stay have no `sql` */
    size_t count, moved;
    bool needs_nulls; /* it goes on from a condition that is null to one that may fail */
};

struct move {
    struct blueprint *p;
    struct buf *file;
    bool remarks; /* or else it tells */
    struct station source;
    struct query_shape shape;
    struct sieve *sieves;
    size_t count;
    const char *condition; /* all that moves */
    bool has_times;
};

PRINTF_LIKE(3, 4) static void say(struct move *m, size_t at, const char *format, ...)
{
    va_list args;
    struct error text;
    va_start(args, format);
    (void)vsnprintf(text.text, sizeof text.text, format, args);
    va_end(args);
    /* What has been told is to be a remark all the same. */
    map_remove(&m->p->flow->said, slice_of(text.text));
    (m->remarks ? flow_remark : flow_tell)(m->p->flow, at, "%s", text.text);
}

static bool is_lone_filter(const struct station *s)
{
    return spec_is(s->spec, "kind", "filter") &&
           json_array_size(json_object_get(s->options, "from")) == 1;
}

/* What moves */

/* A condition must not pass one that may fail, which would lose dead letters. Gives whether those
 * of later filters may pass this one. */
static bool add_sieve(struct move *m, const struct station *s)
{
    struct binder *b = m->p->b;
    const char *text = spec_string(s->options, "filter");
    if (!text || sql_outline(binder_format(b, "SELECT %s", text)).problem)
        return false;
    struct sieve *sieve = APPEND(b, m->sieves, m->count);
    sieve->stage = *s;
    sieve->conjuncts = conjuncts_of(m->p->flow, &m->shape, text, &sieve->count);
    bool is_open = true, drops = spec_is(s->options, "on_error", "drop");
    for (size_t i = 0; i < sieve->count; i++)
        sieve->needs_nulls |= sieve->conjuncts[i].may_fail && !drops;
    for (struct conjunct *c = sieve->conjuncts; c < sieve->conjuncts + sieve->count; c++) {
        is_open &= !c->may_fail || drops;
        c->sql = is_open ? c->sql : NULL;
        if (!c->sql)
            continue;
        if (sieve->needs_nulls)
            c->sql = binder_format(b, "(%s) IS NOT FALSE", c->sql);
        sieve->moved++;
        m->has_times |= c->has_times;
        m->condition = m->condition ? binder_format(b, "%s AND %s", m->condition, c->sql) : c->sql;
    }
    return is_open && !json_object_get(s->options, "key") && !node_get(s->node, "max_record") &&
           !users_witness(m->p, s);
}

static void find_sieves(struct move *m)
{
    for (const char *name = m->source.name; name;) {
        size_t count = 0;
        const char **readers = users_of_stage(m->p, "from", name, &count);
        struct station s = count == 1 ? blueprint_stage(m->p, readers[0]) : (struct station){0};
        name = count == 1 && is_lone_filter(&s) && add_sieve(m, &s) ? s.name : NULL;
    }
}

/* A row that lacks the field is a dead letter of the source, and must go on being read. Gives the
 * column's name, or NULL after refusing. */
static const char *spare_nulls(struct move *m, const json_t *path, struct buf *condition)
{
    const struct dataset_field *field = shape_column(&m->shape, json_string_value(path));
    if (!field || field->type.type == TYPE_JSON || strchr(field->name, '$')) {
        refuse(m->p->b, 0, "its 'key' or 'cursor' is no column of a known, simple type");
        return NULL;
    }
    const char *name = sql_name(m->p->flow, SQL_POSTGRES, field->name);
    const char *test = binder_format(m->p->b, " OR %s IS NULL", name);
    if (!trait(&field->traits, TRAIT_NOT_NULL) && !strstr(buf_string(condition), test))
        buf_add(condition, slice_of(test));
    return name;
}

/* The rows with the greatest cursor are read in any case, so that it moves on as it did. */
static const char *whole_condition(struct move *m, const json_t *cursor)
{
    const json_t *key = station_option(m->p, &m->source, m->source.options, "key");
    struct buf condition = {0};
    buf_add(&condition, slice_of(m->condition));
    for (size_t i = 0; i < json_array_size(key); i++)
        spare_nulls(m, json_array_get(key, i), &condition);
    const char *name = cursor ? spare_nulls(m, cursor, &condition) : NULL;
    if (name && shape_column(&m->shape, json_string_value(cursor))->type.type == TYPE_BOOLEAN)
        refuse(m->p->b, 0, "its 'cursor' is a boolean");
    if (name)
        buf_format(&condition, " OR %s = (SELECT max(%s) FROM " ALL_ROWS ")", name, name);
    bool is_enclosed =
        condition.size > strlen(m->condition) && m->shape.form == QUERY_WHERE && !name;
    const char *whole = binder_format(m->p->b, is_enclosed ? "(%s)" : "%s", buf_string(&condition));
    buf_free(&condition);
    return whole;
}

/* The changes */

/* As narrow_query() has left it. */
static bool ends_with(struct slice statement, const char *condition)
{
    size_t size = strlen(condition);
    if (statement.size < size + strlen(" WHERE "))
        return false;
    const char *start = statement.data + statement.size - size;
    return memcmp(start, condition, size) == 0 &&
           (strncmp(start - strlen(" WHERE "), " WHERE ", strlen(" WHERE ")) == 0 ||
            strncmp(start - strlen(" AND "), " AND ", strlen(" AND ")) == 0);
}

/* False if the query has the condition already, or after refusing. */
static bool narrow_query(struct move *m, const json_t *cursor)
{
    const char *query = spec_string(json_object_get(m->source.options, "postgres"), "query");
    const char *condition = whole_condition(m, cursor), *before = "", *link = " WHERE ";
    struct slice statement = m->shape.statement;
    size_t start = (size_t)(statement.data - query), end = start + statement.size;
    const char *moved = binder_format(m->p->b, "FROM " ALL_ROWS " WHERE %s OR ", m->condition);
    if (flow_failed(m->p->flow) ||
        (cursor ? strstr(query, moved) != NULL : ends_with(statement, condition)))
        return false;
    if (cursor) {
        before = "WITH " ALL_ROWS " AS (";
        link = ") SELECT * FROM " ALL_ROWS " WHERE ";
    } else if (m->shape.form == QUERY_OTHER) {
        before = "SELECT * FROM (";
        link = ") AS " ALL_ROWS " WHERE ";
    } else if (m->shape.form == QUERY_WHERE) {
        link = " AND ";
    }
    const struct splice splices[] = {{start, start, before},
                                     {end, end, binder_format(m->p->b, "%s%s", link, condition)}};
    if (!yaml_edit_value(m->file, YAML_PATH("sources", m->source.name, "postgres", "query"),
                         splices, COUNT_OF(splices)))
        refuse(m->p->b, 0, "its query is shared through an alias, or cannot be edited in place");
    return !flow_failed(m->p->flow);
}

static bool shorten_filter(struct move *m, const struct sieve *s)
{
    const char *text = spec_string(s->stage.options, "filter");
    const struct node *written = node_get(s->stage.node, "filter");
    struct splice *cuts = NULL;
    size_t count = 0, last = s->count - 1;
    while (s->conjuncts[last].sql)
        last--;
    for (size_t i = 0; i < last; i++)
        if (s->conjuncts[i].sql)
            *APPEND(m->p->b, cuts, count) =
                (struct splice){(size_t)(s->conjuncts[i].text.data - text),
                                (size_t)(s->conjuncts[i + 1].text.data - text), ""};
    struct slice kept = s->conjuncts[last].text, end = s->conjuncts[s->count - 1].text;
    if (last + 1 < s->count)
        *APPEND(m->p->b, cuts, count) = (struct splice){(size_t)(kept.data - text) + kept.size,
                                                        (size_t)(end.data - text) + end.size, ""};
    return strcmp(written->text.data, text) == 0 &&
           yaml_edit_value(m->file, YAML_PATH("processors", s->stage.name, "filter"), cuts, count);
}

/* Why a filter that has nothing left to do must stay; or NULL. */
static const char *bar_of_removal(struct move *m, const struct station *s)
{
    static const char *const storing[] = {"partitions", "retention", "max_record"};
    size_t count = 0;
    users_of_stage(m->p, "from", binder_format(m->p->b, "%s." TOPOLOGY_DEAD, s->name), &count);
    if (count > 0)
        return "a stage reads its dead letters";
    users_of_stage(m->p, "from", binder_format(m->p->b, "%s." TOPOLOGY_DEAD, m->source.name),
                   &count);
    if (count > 0)
        return "a stage reads the source's dead letters";
    for (size_t i = 0; i < COUNT_OF(storing); i++) {
        const json_t *own = json_object_get(s->options, storing[i]);
        const json_t *other = json_object_get(m->source.options, storing[i]);
        if (own != other && (json_is_null(own) || !json_equal(own, other)))
            return binder_format(m->p->b, "its '%s' is not the source's", storing[i]);
    }
    if (json_object_get(s->options, "key") || node_get(s->node, "stale_after"))
        return "it has 'key' or 'stale_after'";
    const char **readers = users_of_stage(m->p, "from", s->name, &count);
    for (size_t i = 0; i < count; i++) {
        struct station r = blueprint_stage(m->p, readers[i]);
        bool sees_name =
            sql_token_is(slice_of(spec_string(r.spec, "kind")), "sql join lookup ") ||
            spec_is(r.options, "protocol", "json") || spec_is(r.options, "protocol", "singer") ||
            json_is_null(json_object_get(r.options, "protocol")) || users_have_tests(m->p, &r);
        if (sees_name)
            return binder_format(m->p->b, "'%s' knows its input by name", r.name);
    }
    return users_witness(m->p, s);
}

static bool set_word(struct move *m, const char *const *path, const char *old, const char *word)
{
    return yaml_edit_value(m->file, path, &(struct splice){0, strlen(old), word}, 1);
}

static bool is_valid(struct buf *file)
{
    struct topology t;
    topology_parse(&t, buf_slice(file), &kinds_catalog);
    bool is = t.problems.count == 0;
    topology_free(&t);
    return is;
}

/* The source takes the filter's id, and so its topic, in which the readers have their positions. */
static bool remove_sieves(struct move *m, size_t count)
{
    const struct station *last = &m->sieves[count - 1].stage;
    const char *source = m->source.name, *id = spec_string(last->spec, "id");
    const struct node *old = node_get(m->source.node, "id");
    struct buf before = {0};
    buf_add(&before, buf_slice(m->file));
    bool ok = !json_is_null(json_object_get(last->options, "id")) &&
              (old ? set_word(m, YAML_PATH("sources", source, "id"), old->text.data, id)
                   : yaml_edit_add(m->file, YAML_PATH("sources", source), "id", id));
    size_t reader_count = 0;
    const char **readers = users_of_stage(m->p, "from", last->name, &reader_count);
    for (size_t i = 0; ok && i < reader_count; i++) {
        struct station r = blueprint_stage(m->p, readers[i]);
        const struct node *from = node_get(r.node, "from");
        const char *item = from && from->type == NODE_LIST ? last->name : NULL;
        ok = json_is_array(json_object_get(r.options, "from")) &&
             set_word(m, YAML_PATH(station_section(&r), r.name, "from", item), last->name, source);
    }
    for (size_t i = 0; ok && i < count; i++)
        ok = yaml_edit_remove(m->file, YAML_PATH("processors"), m->sieves[i].stage.name);
    if (ok && node_get(m->p->document.root, "processors")->count == count)
        yaml_edit_remove(m->file, (const char *const[]){NULL}, "processors");
    if (!ok || !is_valid(m->file)) {
        m->file->size = 0;
        buf_add(m->file, buf_slice(&before));
        ok = false;
    }
    buf_free(&before);
    return ok;
}

static void settle_sieve(struct move *m, const struct sieve *s, const char *bar)
{
    const char *name = s->stage.name, *source = m->source.name;
    bar = s->needs_nulls ? "the rest of it may make dead letters" : bar;
    if (s->moved == 0)
        say(m, s->stage.at,
            "the filter '%s' stays: it may make dead letters, or PostgreSQL may not decide it for "
            "the columns as it does for their JSON",
            name);
    else if (!bar && s->moved < s->count && shorten_filter(m, s))
        say(m, s->stage.at,
            "part of the filter '%s' moves into the query of '%s'; if the topology has run, let it "
            "drain before the change, and replay nothing from before it",
            name, source);
    else
        say(m, s->stage.at,
            "the query of '%s' now has %s of the filter '%s', which stays, since %s", source,
            s->moved < s->count ? "part" : "the condition", name,
            bar ? bar : "its text cannot be edited in place");
}

static void settle_sieves(struct move *m, bool has_cursor)
{
    const char *bar = NULL;
    size_t gone = 0;
    for (; !has_cursor && gone < m->count; gone++) {
        const struct sieve *s = &m->sieves[gone];
        if (s->moved < s->count || users_have_tests(m->p, &s->stage) ||
            (bar = bar_of_removal(m, &s->stage)))
            break;
    }
    if (gone > 0 && !remove_sieves(m, gone)) {
        gone = 0;
        bar = "the file cannot be edited in place";
    }
    for (size_t i = 0; i < gone; i++)
        say(m, m->sieves[i].stage.at,
            "the filter '%s' moves into the query of '%s', and is removed", m->sieves[i].stage.name,
            m->source.name);
    if (gone > 0)
        say(m, m->source.at,
            "'%s' takes the id '%s', so that its readers keep their positions; if the topology has "
            "run, let it drain before the change, and what is stored under '%s' is no longer used",
            m->source.name, spec_string(m->sieves[gone - 1].stage.spec, "id"),
            spec_string(m->source.spec, "id"));
    for (size_t i = gone; i < m->count; i++) {
        const struct sieve *s = &m->sieves[i];
        settle_sieve(m, s,
                     has_cursor ? "the last rows of each run are still read, to move the cursor"
                     : users_have_tests(m->p, &s->stage) ? "it has tests"
                     : s->moved < s->count               ? NULL
                     : i == gone && bar                  ? bar
                                        : "its readers would lose their positions");
    }
}

static void amend_source(struct move *m)
{
    size_t count = 0;
    const char **readers = users_of_stage(m->p, "from", m->source.name, &count);
    bool has_filter = false;
    for (size_t i = 0; i < count; i++)
        has_filter |= spec_is(json_object_get(m->p->topology.stages, readers[i]), "kind", "filter");
    if (!has_filter)
        return;
    const char *bar = users_bar_source(m->p, &m->source);
    if (bar)
        refuse(m->p->b, 0, "%s", bar);
    station_check_url(m->p, &m->source);
    const json_t *cursor = station_option(m->p, &m->source, m->source.options, "cursor");
    if (flow_failed(m->p->flow) || !shape_of_query(m->p, &m->source, &m->shape))
        return;
    find_sieves(m);
    if (m->count == 0)
        refuse(m->p->b, 0, "its filter has a variable, or other inputs");
    else if (!m->condition || narrow_query(m, cursor))
        settle_sieves(m, cursor != NULL);
    if (m->has_times && !flow_failed(m->p->flow))
        say(m, m->source.at,
            "the query of '%s' compares times outside the years 1 to 9999 by their value, "
            "where a filter compares their text",
            m->source.name);
}

void topology_amend(struct flow *f, const struct part *part, struct buf *out)
{
    struct blueprint p;
    struct buf file = {0};
    const char *name = NULL;
    json_t *spec = NULL;
    buf_add(&file, part->text);
    if (blueprint_open(&p, f, part)) {
        json_object_foreach(p.topology.stages, name, spec) {
            if (!spec_is(spec, "role", "source") || !spec_is(spec, "kind", "postgres"))
                continue;
            struct move m = {&p, &file, out != NULL, .source = blueprint_stage(&p, name)};
            amend_source(&m);
            if (!flow_failed(f))
                continue;
            const char *why = binder_format(p.b, "%s", binder_error(p.b)->error.text);
            binder_recover(p.b);
            say(&m, m.source.at, "no filter moves into the query of '%s': %s", name, why);
        }
    }
    if (out)
        buf_add(out, buf_slice(&file));
    buf_free(&file);
    blueprint_close(&p);
}
