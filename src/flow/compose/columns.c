/* Pairs the columns of an output with those of an input, and casts them. */
#include "flow/compose/composer.h"

#include "flow/dictionary.h"

#include <strings.h>

static bool is_number(enum type type)
{
    return type == TYPE_INTEGER || type == TYPE_NUMERIC || type == TYPE_FLOAT;
}

static bool is_moment(enum type type)
{
    return type == TYPE_DATE || type == TYPE_TIMESTAMP || type == TYPE_TIMESTAMPTZ;
}

static bool are_akin(const struct dataset_field *x, const struct dataset_field *y)
{
    enum type from = x->type.type, to = y->type.type;
    return from == to || (is_number(from) && is_number(to)) || (is_moment(from) && is_moment(to)) ||
           trait(&x->traits, "untyped") || trait(&y->traits, "untyped");
}

/* One that is spelled the same comes first. `field_count` if there is none, or several. */
static size_t find_field(const struct dataset *d, const char *name)
{
    for (int is_exact = 1; is_exact >= 0; is_exact--) {
        size_t found = 0, count = 0;
        for (size_t i = 0; i < d->field_count; i++) {
            if ((is_exact ? strcmp : strcasecmp)(d->fields[i].name, name) == 0) {
                found = i;
                count++;
            }
        }
        if (count == 1)
            return found;
    }
    return d->field_count;
}

bool compose_schemas_match(const struct dataset *given, const struct dataset *wanted)
{
    bool do_match = given->field_count == wanted->field_count && given->field_count > 0;
    for (size_t i = 0; do_match && i < wanted->field_count; i++) {
        size_t k = find_field(given, wanted->fields[i].name);
        do_match = k < given->field_count && are_akin(&given->fields[k], &wanted->fields[i]);
    }
    return do_match;
}

static void refuse_misfit(struct flow *f, const struct link *l, const char *why)
{
    refuse(f->binder, l->read->at, "%s cannot feed %s: %s. It gives %s, where %s is read", l->title,
           compose_title(f, l->read), why, compose_fields(f, l->given),
           compose_fields(f, l->read->dataset));
}

/* A LOAD without AS has as many fields as it uses. */
static bool is_nameless(struct flow *f, const struct dataset *d)
{
    bool is = compose_is_style(d, "pig");
    for (size_t i = 0; is && i < d->field_count; i++)
        is = strcmp(d->fields[i].name, binder_format(f->binder, "f%zu", i)) == 0;
    return is;
}

/* For each field of the read, its place among those that are given. NULL if it is refused. */
static size_t *pair_fields(struct flow *f, const struct link *l)
{
    const struct dataset *given = l->given, *wanted = l->read->dataset;
    size_t *places = binder_new(f->binder, wanted->field_count + 1, sizeof *places);
    const char *missing = NULL, *moved = NULL;
    for (size_t i = 0; i < wanted->field_count; i++) {
        const char *name = wanted->fields[i].name;
        places[i] = find_field(given, name);
        if (trait(&wanted->fields[i].traits, "rest"))
            refuse_misfit(f, l, "the LOAD takes any number of fields; list them after AS");
        else if (places[i] == given->field_count)
            missing = missing ? missing : name;
        else if (places[i] != i)
            moved = name;
    }
    if (!missing && !l->is_literal)
        return flow_failed(f) ? NULL : places;
    for (size_t i = 0; i < wanted->field_count; i++)
        places[i] = i;
    bool takes_first =
        l->is_literal || (is_nameless(f, wanted) && wanted->field_count < given->field_count);
    if (wanted->field_count != given->field_count && !takes_first)
        refuse_misfit(f, l,
                      binder_format(f->binder, "it has no column %s, and %zu columns for %zu",
                                    missing, given->field_count, wanted->field_count));
    else if (moved && !l->is_literal)
        refuse_misfit(f, l,
                      binder_format(f->binder, "it has no column %s, and %s is in another place",
                                    missing, moved));
    else if (moved)
        flow_remark(f, l->read->at,
                    "the fields of %s are read by position, though %s is written in another place",
                    dataset_title(f, given), moved);
    return flow_failed(f) ? NULL : places;
}

static const char *pig_name_of(struct declared_type type)
{
    static const char *const names[TYPE_JSON + 1] = {
        [TYPE_BOOLEAN] = "boolean", [TYPE_INTEGER] = "long",   [TYPE_NUMERIC] = "bigdecimal",
        [TYPE_FLOAT] = "double",    [TYPE_TEXT] = "chararray", [TYPE_TIMESTAMP] = "datetime"};
    return type.type == TYPE_INTEGER && type.width == 4 ? "int" : names[type.type];
}

static struct expr *cast_as_pig(struct flow *f, struct expr *x, struct declared_type to)
{
    const char *name = pig_name_of(to);
    const char *template =
        name ? dictionary_template(f, "pig", RULE_READ, name, &x, 1, x->at) : NULL;
    return template ? expr_template(f->binder, template, &x, 1, NULL, x->at) : x;
}

/* Only COPY's CSV tells empty text from NULL. Pig's CSV loader takes both for the first, and the
 * others for the second. */
static struct expr *treat_empty(struct flow *f, const struct link *l, struct expr *x, bool is_kept)
{
    const struct dataset *wanted = l->read->dataset;
    if (l->is_literal && is_kept && compose_is_excel(wanted) && !trait(&wanted->traits, "sql"))
        return expr_template(f->binder, "coalesce($1, '')", &x, 1, NULL, x->at);
    bool is_lost = compose_is_style(l->given, "pig") || compose_is_style(l->given, "kettle") ||
                   compose_is_style(wanted, "kettle") ||
                   (l->is_literal && compose_is_style(wanted, "pig"));
    return is_lost ? expr_template(f->binder, "nullif($1, '')", &x, 1, NULL, x->at) : x;
}

static void remark_on_numbers(struct flow *f, const struct link *l, struct declared_type from,
                              const struct dataset_field *field)
{
    enum type to = field->type.type;
    bool has_fraction = from.type == TYPE_FLOAT ||
                        (from.type == TYPE_NUMERIC && (from.precision < 0 || from.scale > 0));
    if (to == TYPE_INTEGER && has_fraction)
        flow_remark(f, l->read->at, "%s is read as a whole number, so any fraction is rounded",
                    field->name);
    else if (to == TYPE_NUMERIC && from.type == TYPE_FLOAT)
        flow_remark(f, l->read->at,
                    "%s is a float that is read as a decimal, so it keeps 15 digits, and no zeros "
                    "at its end",
                    field->name);
}

static struct expr *convert(struct flow *f, const struct link *l, struct expr *x,
                            const struct dataset_field *given, const struct dataset_field *field)
{
    enum type from = given->type.type, to = field->type.type;
    bool pig_reads = compose_is_style(l->read->dataset, "pig");
    if (!are_akin(given, field) && from != TYPE_TEXT && to != TYPE_TEXT) {
        refuse_misfit(f, l,
                      binder_format(f->binder, "%s is of the type %s, and %s is not", given->name,
                                    type_name(from), field->name));
        return x;
    }
    if (from == TYPE_TEXT)
        x = treat_empty(f, l, x, to == TYPE_TEXT);
    if (from != to && (to == TYPE_TEXT ? compose_is_style(l->given, "pig")
                                       : pig_reads && (from == TYPE_TEXT || to == TYPE_INTEGER)))
        x = cast_as_pig(f, x, field->type);
    else
        remark_on_numbers(f, l, given->type, field);
    if (x->type != to || (!declared_equal(expr_declared(x), field->type) &&
                          (to != TYPE_TEXT || field->type.precision >= 0)))
        x = expr_cast(f->binder, x, field->type, x->at);
    return from != TYPE_TEXT && to == TYPE_TEXT && l->is_literal &&
                   compose_is_excel(l->read->dataset)
               ? treat_empty(f, l, x, true)
               : x;
}

struct plan *compose_map(struct flow *f, const struct link *l, struct plan *rows)
{
    const struct dataset *wanted = l->read->dataset;
    struct plan *plan = plan_new(f->binder, PLAN_PROJECT, rows, l->read->at);
    const size_t *places = pair_fields(f, l);
    for (size_t i = 0; places && i < wanted->field_count && !flow_failed(f); i++) {
        struct expr *x = expr_column(f->binder, rows->columns[places[i]], l->read->at);
        plan_bind(f->binder, plan, l->read->columns[i]->name,
                  convert(f, l, x, &l->given->fields[places[i]], &wanted->fields[i]));
    }
    return plan;
}
