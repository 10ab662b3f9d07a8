/* How values go into a table's columns: the casts of an assignment, and defaults. */
#include "flow/sql_in/script.h"

#ifdef HAVE_PG_QUERY

#include "sql/values/characters.h"

static bool is_assignable(enum type from, enum type to)
{
    struct declared_type x = declared_plain(from), y = declared_plain(to);
    return to == TYPE_TEXT || typed_converts(x, y) || typed_converts(y, x) ||
           (to == TYPE_TIME && (from == TYPE_TIMESTAMP || from == TYPE_TIMESTAMPTZ));
}

/* Unlike a cast, an assignment cuts off nothing but spaces. */
static void check_length(struct script *s, struct slice text, const struct dataset_field *field,
                         size_t at)
{
    while (text.size > 0 && text.data[text.size - 1] == ' ')
        text.size--;
    if (field->type.type == TYPE_TEXT && field->type.precision >= 0 && !s->host.is_sqlite &&
        characters_count(text) > field->type.precision)
        refuse(s->b, at, "the value is too long for \"%s\", which is of type %s", field->name,
               declared_name(s->b, field->type));
}

/* SQLite keeps the modifiers of a type, and does nothing about them. */
static struct declared_type enforced(const struct script *s, struct declared_type type)
{
    return s->host.is_sqlite && type.type != TYPE_NUMERIC ? declared_sized(type.type, type.width)
                                                          : type;
}

struct value assign_text(struct script *s, struct slice text, const struct dataset_field *field,
                         size_t at)
{
    struct error err;
    struct value v = text.data ? value_over(TYPE_TEXT, text) : VALUE_NULL;
    struct arena scratch = {0};
    check_length(s, text, field, at);
    if (!value_cast(&v, enforced(s, field->type), &scratch, &err))
        refuse(s->b, at, "%s", err.text);
    v = s->b->failed ? VALUE_NULL : value_keep(v, binder_arena(s->b));
    arena_free(&scratch);
    return v;
}

struct expr *assign_value(struct script *s, struct expr *x, const struct dataset_field *field)
{
    struct binder *b = s->b;
    struct declared_type to = enforced(s, field->type), from = expr_declared(x);
    if (!typed_is_literal(x) && !s->host.is_sqlite && !is_assignable(from.type, to.type))
        return refuse(b, x->at,
                      "the column \"%s\" is of type %s, but this is of type %s; add a cast",
                      field->name, declared_name(b, to), declared_name(b, from));
    if (s->host.is_sqlite && to.type == TYPE_INTEGER &&
        (from.type == TYPE_NUMERIC || from.type == TYPE_FLOAT))
        flow_remark(s->flow, x->at,
                    "SQLite keeps a fraction even in a column of integers, and the flow rounds it");
    if (to.type == TYPE_TEXT && from.type != TYPE_TEXT)
        x = expr_cast(b, x, declared_plain(TYPE_TEXT), x->at);
    if (x->kind == EXPR_CONSTANT) {
        if (x->constant.type == TYPE_TEXT)
            check_length(s, value_bytes(x->constant), field, x->at);
        return expr_cast(b, x, to, x->at);
    }
    if (to.type == TYPE_TEXT) /* text that is too long fails when it is written */
        return to.is_padded ? typed_coerce(b, x, to) : x;
    bool fits = from.type == to.type && to.precision < 0 &&
                (to.type == TYPE_FLOAT ? from.width == to.width : from.width <= to.width);
    return fits ? x : expr_cast(b, x, to, x->at);
}

struct expr *assign_held(struct script *s, const struct relation *r, struct expr *x,
                         const struct dataset_field *field)
{
    bool keeps =
        field->type.type == TYPE_TEXT && !field->type.is_padded && !expr_declared(x).is_padded;
    return r->kind != RELATION_TEMPORARY || keeps ? x : expr_cast(s->b, x, field->type, x->at);
}

struct expr *assign_default(struct script *s, const struct dataset_field *field, size_t at)
{
    const char *constant = trait(&field->traits, TRAIT_DEFAULT);
    const char *computed = trait(&field->traits, TRAIT_COMPUTED);
    if (constant)
        return expr_cast(s->b, expr_text(s->b, constant, at), field->type, at);
    if (!computed)
        return expr_null(s->b, field->type, at);
    if (strcmp(computed, SERIAL) == 0 || strcmp(computed, BY_DATABASE) == 0)
        return decline(s->b, at,
                       "only the database can give the default of \"%s\"; give it a value",
                       field->name);
    return assign_value(s, expr_template(s->b, computed, NULL, 0, NULL, at), field);
}

struct targets assign_targets(struct script *s, const struct relation *r,
                              PgQuery__Node *const *names, size_t count)
{
    struct targets t = {0};
    for (size_t i = 0; count == 0 && i < r->dataset->field_count; i++)
        *APPEND(s->b, t.fields, t.count) = i;
    for (size_t i = 0; i < count && !s->b->failed; i++) {
        size_t at = place_of(s->b, names[i]);
        const PgQuery__ResTarget *target = IS(names[i], RES_TARGET) ? names[i]->res_target : NULL;
        const char *name = target ? target->name : names[i]->string->sval;
        size_t field = relation_field(s, r, name, at);
        if (target && target->n_indirection > 0)
            decline(s->b, at, "setting a part of a column is not supported");
        for (size_t j = 0; j < t.count; j++)
            if (t.fields[j] == field)
                refuse(s->b, at, "the column \"%s\" is named twice", name);
        *APPEND(s->b, t.fields, t.count) = field;
    }
    return t;
}

static bool has_same_names(const struct dataset *x, const struct dataset *y)
{
    bool is_same = x->field_count == y->field_count;
    for (size_t i = 0; is_same && i < x->field_count; i++)
        is_same = strcmp(x->fields[i].name, y->fields[i].name) == 0;
    return is_same;
}

struct relation *assign_narrow(struct script *s, struct relation *r, struct targets *targets)
{
    const struct dataset *all = r->dataset;
    bool has_any = false;
    for (size_t i = 0; i < all->field_count; i++)
        has_any |= trait_is(&all->fields[i].traits, TRAIT_COMPUTED, BY_DATABASE);
    if (!has_any || s->b->failed)
        return r;
    struct arena *scratch = &s->b->source->arena;
    size_t **places = arena_zeroed(scratch, all->field_count, sizeof *places);
    for (size_t i = 0; i < targets->count; i++)
        places[targets->fields[i]] = &targets->fields[i];
    struct dataset some = *all;
    some.fields = arena_zeroed(scratch, all->field_count, sizeof *some.fields);
    some.field_count = 0;
    for (size_t i = 0; i < all->field_count; i++) {
        if (places[i])
            *places[i] = some.field_count;
        if (places[i] || !trait_is(&all->fields[i].traits, TRAIT_COMPUTED, BY_DATABASE))
            some.fields[some.field_count++] = all->fields[i];
    }
    if (some.field_count == all->field_count)
        return r;
    /* It stays the same one, so that a run of INSERTs is one list of rows. */
    if (!r->narrowed || !has_same_names(r->narrowed->dataset, &some)) {
        r->narrowed = binder_new(s->b, 1, sizeof *r);
        *r->narrowed = (struct relation){.dataset = dataset_copy(s->flow, &some), .whole = r};
    }
    return r->narrowed;
}

struct plan *assign_row(struct script *s, const struct relation *r, struct targets targets,
                        struct expr *const *values, struct plan *left)
{
    const struct dataset *d = r->dataset;
    struct expr **row = binder_new(s->b, d->field_count + 1, sizeof(struct expr *));
    for (size_t i = 0; i < targets.count; i++)
        row[targets.fields[i]] = values[i];
    struct plan *project = plan_new(s->b, PLAN_PROJECT, left, s->at);
    for (size_t i = 0; i < d->field_count; i++) {
        const struct dataset_field *field = &d->fields[i];
        struct expr *x = row[i] ? assign_value(s, row[i], field) : assign_default(s, field, s->at);
        plan_bind(s->b, project, field->name, assign_held(s, r, x, field));
    }
    return project;
}

void assign_rows(struct script *s, struct relation *r, struct targets targets, struct plan *rows)
{
    struct expr **values = binder_new(s->b, targets.count + 1, sizeof(struct expr *));
    for (size_t i = 0; i < targets.count; i++)
        values[i] = rows->bindings[i].expr;
    relation_write(s, r, assign_row(s, r, targets, values, rows->left), WRITE_APPEND);
}

#endif
