/* Groups and partitions, as a GroupBy on sorted rows. A MemoryGroupBy would take 1.0 and 1.00 for
 * two keys. */
#include "flow/kettle_out/writer.h"

struct total {
    const struct summary *summary;
    const char *function, *separator;
    struct kout_field subject;
};

static bool is_order_of(const struct summary *s, const struct summary *longer)
{
    for (size_t i = 0; i < s->order_count; i++)
        if (!expr_equal(s->order[i].expr, longer->order[i].expr, false) ||
            s->order[i].descending != longer->order[i].descending ||
            s->order[i].nulls_first != longer->order[i].nulls_first)
            return false;
    return true;
}

/* The summary whose order serves all of them, or NULL. */
static const struct summary *ordering(struct kout *w, const struct plan *group)
{
    const struct summary *longest = NULL;
    for (size_t i = 0; i < group->summary_count; i++)
        if (group->summaries[i].order_count > (longest ? longest->order_count : 0))
            longest = &group->summaries[i];
    for (size_t i = 0; longest && i < group->summary_count; i++)
        if (!is_order_of(&group->summaries[i], longest))
            refuse(w->b, group->summaries[i].at,
                   "the aggregates of a Kettle step see their rows in one order; use only one");
    return longest;
}

/* The step wants a field even to count rows. */
static struct kout_field any_field(struct kout *w, struct kout_rows *rows)
{
    for (size_t i = 0; i < rows->count; i++)
        if (!rows->fields[i].number)
            return rows->fields[i];
    return kout_compute(w, rows, expr_integer(w->b, 1, w->at), "one");
}

static bool is_count(const struct summary *s)
{
    return strcmp(s->name, "count") == 0;
}

/* The constant that a column of the operator's input is, or else the expression itself. */
static struct expr *as_constant(const struct plan *plan, struct expr *x)
{
    const struct plan *input = plan->left;
    for (size_t i = 0; input->kind == PLAN_PROJECT && i < input->binding_count; i++)
        if (input->bindings[i].column == x->column &&
            input->bindings[i].expr->kind == EXPR_CONSTANT)
            return input->bindings[i].expr;
    return x;
}

static struct total prepare_total(struct kout *w, struct kout_rows *rows, const struct plan *plan,
                                  const struct summary *s)
{
    const char *name = s->distinct ? binder_format(w->b, "%s distinct", s->name) : s->name;
    struct expr *args[] = {s->count > 0 ? s->args[0] : NULL,
                           s->count > 1 ? as_constant(plan, s->args[1]) : NULL};
    struct total t = {.summary = s,
                      .function =
                          dictionary_template(w->flow, "kettle", RULE_WRITE, name,
                                              s->count > 2 ? s->args : args, s->count, s->at)};
    if (s->filter)
        refuse(w->b, s->at, "Kettle's aggregates have no filter");
    if (args[1] && args[1]->kind == EXPR_CONSTANT && !value_is_null(args[1]->constant))
        t.separator = kettle_literal(w->flow, kout_text(w, args[1]->constant), s->at);
    /* Kettle's result has the type of what it is made of. */
    struct expr *subject = args[0];
    if (subject && !is_count(s) && subject->type != s->column->type)
        subject = expr_cast(w->b, subject, s->column->declared, s->at);
    t.subject = subject ? kout_compute(w, rows, subject, NULL) : any_field(w, rows);
    return t;
}

static void put_totals(struct kout *w, struct xml_writer *xml, const struct total *totals,
                       size_t count, bool has_rows, struct kout_rows *out)
{
    xml_open(xml, "fields", NULL);
    for (const struct total *t = totals; t < totals + count; t++) {
        const struct summary *s = t->summary;
        const char *wish = s->distinct ? NULL : kout_wish(w, s->column);
        struct kout_field *field = kout_add(w, out, wish, s->column->declared);
        if (!is_count(s))
            field->kind = t->subject.kind;
        field->is_filled = (is_count(s) && !s->distinct) || (has_rows && t->subject.is_filled);
        kout_bind(w, s->column, field->name);
        KOUT_GROUP(xml, "field", "aggregate", field->name, "subject", kout_use(w, t->subject),
                   "type", t->function, "valuefield", t->separator);
    }
    xml_close(xml, "fields");
}

/* A distinct count of no values is null in Kettle. */
static void mend_counts(struct kout *w, struct kout_rows *rows, const struct plan *group)
{
    for (size_t i = 0; i < group->summary_count; i++) {
        const struct summary *s = &group->summaries[i];
        if (!is_count(s) || !s->distinct)
            continue;
        struct expr *x = expr_template(w->b, "coalesce($1, 0)",
                                       EXPRS(expr_column(w->b, s->column, s->at)), NULL, s->at);
        kout_bind(w, s->column, kout_compute(w, rows, x, kout_wish(w, s->column)).name);
    }
}

static void sort_groups(struct kout *w, struct kout_rows *rows, const struct kout_rows *keys,
                        const struct sort_key *order, size_t more)
{
    const struct kout_key *within = kout_keys(w, rows, order, more);
    struct kout_key *all = binder_new(w->b, keys->count + more + 1, sizeof *all);
    for (size_t i = 0; i < keys->count + more; i++)
        all[i] = i < keys->count ? (struct kout_key){keys->fields[i].name, false, true}
                                 : within[i - keys->count];
    kout_sort(w, rows, all, keys->count + more, false);
}

static void put_unique(struct kout *w, struct kout_rows *rows, const struct kout_rows *keys)
{
    struct xml_writer *xml = kout_then(w, rows, kout_operator(w, "distinct"), "Unique rows");
    KOUT_PUT(xml, "count_rows", "N", "count_field", NULL, "reject_duplicate_row", "N",
             "error_description", NULL);
    xml_open(xml, "fields", NULL);
    for (size_t i = 0; i < keys->count; i++)
        KOUT_GROUP(xml, "field", "name", kout_use(w, keys->fields[i]), "case_insensitive", "N");
    xml_close(xml, "fields");
}

/* The fields of the keys, each once. */
static struct kout_rows key_fields(struct kout *w, struct kout_rows *rows, const struct plan *plan)
{
    struct kout_rows keys = {0};
    for (size_t i = 0; i < plan->binding_count; i++) {
        const struct column *column = plan->bindings[i].column;
        struct kout_field field =
            kout_compute(w, rows, plan->bindings[i].expr, column ? kout_wish(w, column) : NULL);
        if (!kout_find(&keys, field.name))
            *APPEND(w->b, keys.fields, keys.count) = field;
        if (column)
            kout_bind(w, column, field.name);
    }
    return keys;
}

static struct xml_writer *put_group(struct kout *w, struct kout_rows *rows,
                                    const struct kout_rows *keys, bool keeps_rows)
{
    const char *name =
        keys->count > 0 ? binder_format(w->b, "Group by %s", keys->fields->name) : "Totals";
    struct xml_writer *xml = kout_then(w, rows, kout_operator(w, "aggregate"), name);
    KOUT_PUT(xml, "all_rows", KOUT_FLAG(keeps_rows), "ignore_aggregate", "N", "field_ignore", NULL,
             "directory", "%%java.io.tmpdir%%", "prefix", "group", "give_back_row",
             KOUT_FLAG(keys->count == 0 && !keeps_rows));
    xml_open(xml, "group", NULL);
    for (size_t i = 0; i < keys->count; i++)
        KOUT_GROUP(xml, "field", "name", kout_use(w, keys->fields[i]));
    xml_close(xml, "group");
    return xml;
}

/* Whether it is the number of the first row of each run, which is the order that runs come in. */
static bool is_start(const struct total *t, const struct kout_rows *rows)
{
    return strcmp(t->summary->name, "min") == 0 && t->subject.number == rows->counter;
}

/* Gives the runs their order, by a ghost in the place of one of the totals. */
static void omit_start(struct kout *w, struct kout_rows *rows, struct total *totals, size_t *count,
                       struct kout_rows *out)
{
    rows->order_count = 0;
    rows->keeps_order = false;
    for (size_t i = 0; i < *count; i++) {
        if (!is_start(&totals[i], rows) || !kout_omits(w, totals[i].summary->column))
            continue;
        /* A Unique leaves the rows all their fields. */
        struct kout_key *key = binder_new(w->b, 1, sizeof *key);
        key->name = kout_add_number(w, *count == 1 ? rows : out, totals[i].summary->column)->name;
        rows->order = key;
        rows->order_count = 1;
        memmove(&totals[i], &totals[i + 1], (--*count - i) * sizeof *totals);
        return;
    }
}

void kout_group(struct kout *w, struct kout_rows *rows, const struct plan *group)
{
    struct kout_rows out = key_fields(w, rows, group), keys = out;
    size_t count = group->summary_count;
    struct total *totals = binder_new(w->b, count + 1, sizeof *totals);
    for (size_t i = 0; i < count; i++)
        totals[i] = prepare_total(w, rows, group, &group->summaries[i]);
    const struct summary *ordered = ordering(w, group);
    const struct sort_key *order = ordered ? ordered->order : NULL;
    size_t order_count = ordered ? ordered->order_count : 0;
    if (kout_take_runs(w, rows, &keys, order, order_count)) {
        omit_start(w, rows, totals, &count, &out);
    } else {
        sort_groups(w, rows, &keys, order, order_count);
        rows->order_count = MIN(rows->order_count, keys.count);
    }
    rows->counter = NULL;
    if (count == 0) {
        put_unique(w, rows, &keys);
        return;
    }
    struct xml_writer *xml = put_group(w, rows, &keys, false);
    put_totals(w, xml, totals, count, keys.count > 0, &out);
    KOUT_PUT(xml, "add_linenr", "N", "linenr_fieldname", NULL);
    rows->fields = out.fields;
    rows->count = out.count;
    mend_counts(w, rows, group);
}

void kout_over(struct kout *w, struct kout_rows *rows, const struct plan *over)
{
    if (over->binding_count == 0 && over->summary_count == 1 && !over->summaries->aggregate) {
        kout_number(w, rows, over);
        return;
    }
    struct kout_rows keys = key_fields(w, rows, over);
    struct total *totals = binder_new(w->b, over->summary_count + 1, sizeof *totals);
    size_t count = 0;
    for (size_t i = 0; i < over->summary_count; i++)
        if (over->summaries[i].aggregate)
            totals[count++] = prepare_total(w, rows, over, &over->summaries[i]);
    if (!kout_take_runs(w, rows, &keys, over->order, over->order_count)) {
        if (kout_omit_rank(w, rows, &keys, over))
            return;
        sort_groups(w, rows, &keys, over->order, over->order_count);
    }
    struct xml_writer *xml = put_group(w, rows, &keys, true);
    put_totals(w, xml, totals, count, true, rows);
    const char *number = NULL;
    for (size_t i = 0; i < over->summary_count; i++) {
        const struct summary *s = &over->summaries[i];
        if (!s->aggregate && !number) {
            struct kout_field *field =
                kout_add(w, rows, kout_wish(w, s->column), s->column->declared);
            field->is_filled = true;
            number = field->name;
        }
        if (!s->aggregate)
            kout_bind(w, s->column, number);
    }
    KOUT_PUT(xml, "add_linenr", KOUT_FLAG(number), "linenr_fieldname", number);
}
