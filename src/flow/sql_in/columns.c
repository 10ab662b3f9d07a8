/* The columns and the constraints of CREATE TABLE. */
#include "flow/sql_in/script.h"

#ifdef HAVE_PG_QUERY

#define CONSTRAINT(name) PG_QUERY__CONSTR_TYPE__CONSTR_##name

enum {
    MOST_COLUMNS = 1600,
    LIKE_DEFAULTS = 1 << 3, /* bits of a LIKE's options */
    LIKE_INDEXES = 1 << 6,
};

static void remark_on_loss(struct script *s, size_t at, const char *what)
{
    if (!s->is_schema)
        flow_remark(s->flow, at, "tables are made without their %s", what);
}

/* A table that the flow makes has no sequences, but one of a schema keeps its own. */
static const char *unknown_default(const struct script *s)
{
    return s->is_schema ? BY_DATABASE : SERIAL;
}

/* The text of the expression after DEFAULT, which has a node somewhere in it. */
static const char *default_text(struct script *s, size_t at)
{
    static const int ends[] = {',',           TOKEN(NOT),   TOKEN(NULL_P),     TOKEN(PRIMARY),
                               TOKEN(UNIQUE), TOKEN(CHECK), TOKEN(CONSTRAINT), TOKEN(REFERENCES),
                               TOKEN(COLLATE)};
    const struct source *source = s->b->source;
    const struct token *first = source->tokens;
    for (const struct token *t = first; t->kind && t->place < at; t++)
        first = t->kind == TOKEN(DEFAULT) ? t + 1 : first;
    const struct token *t = first;
    for (int depth = 0; t->kind; t++) {
        depth += (t->kind == '(' || t->kind == TOKEN(CASE)) -
                 (t->kind == ')' || t->kind == TOKEN(END_P));
        bool is_end = depth < 0;
        for (size_t i = 0; depth == 0 && t > first && i < COUNT_OF(ends); i++)
            is_end |= t->kind == ends[i];
        if (is_end)
            break;
    }
    return arena_copy(binder_arena(s->b),
                      slice_between(source->text + first->start, source->text + t[-1].end));
}

/* Whether there was an error that only says that something is beyond us, which is then let be. */
static bool overlook(struct script *s)
{
    bool is_beyond = s->b->failed && s->b->err->is_beyond;
    if (is_beyond)
        binder_recover(s->b);
    return is_beyond;
}

void sql_declare_default(struct script *s, struct dataset_field *field, node *n)
{
    struct binder *b = s->b;
    if (b->failed)
        return;
    size_t at = place_of(b, n);
    struct scope scope = {0};
    b->scope = &scope;
    struct expr *x = trait(&field->traits, TRAIT_OBSTACLE)
                         ? NULL
                         : assign_value(s, bind_plain(b, n, "DEFAULT"), field);
    b->scope = NULL;
    bool is_beyond = overlook(s) || !x;
    if (is_beyond || x->kind != EXPR_CONSTANT) {
        trait_set(s->flow, &field->traits, TRAIT_COMPUTED,
                  is_beyond ? unknown_default(s) : default_text(s, at));
        remark_on_loss(s, at, "sequences and computed defaults");
    } else if (!value_is_null(x->constant)) {
        struct buf text = {0};
        value_add_text(&text, x->constant);
        trait_set(s->flow, &field->traits, TRAIT_DEFAULT, buf_string(&text));
        buf_free(&text);
    }
}

static void set_key(struct script *s, struct dataset_field *field, size_t position)
{
    trait_set(s->flow, &field->traits, TRAIT_KEY, binder_format(s->b, "%zu", position));
    if (!s->host.is_sqlite)
        trait_set(s->flow, &field->traits, TRAIT_NOT_NULL, "yes");
}

/* `field` is NULL for a constraint of the table. */
static void declare_key(struct script *s, struct relation *r, struct dataset_field *field,
                        const PgQuery__Constraint *c, size_t at)
{
    size_t count = field ? 1 : c->n_keys;
    if (c->contype == CONSTRAINT(UNIQUE) && (count > 1 || c->nulls_not_distinct)) {
        remark_on_loss(s, at, "UNIQUE constraints of several columns or of NULLs");
        return;
    }
    for (size_t i = 0; i < count; i++) {
        size_t k = field ? 0 : relation_field(s, r, c->keys[i]->string->sval, at);
        if (s->b->failed)
            return;
        struct dataset_field *key = field ? field : &r->dataset->fields[k];
        if (c->contype == CONSTRAINT(UNIQUE))
            trait_set(s->flow, &key->traits, TRAIT_UNIQUE, "yes");
        else
            set_key(s, key, i + 1);
        /* There, such a column is the number of its row. */
        if (s->host.is_sqlite && c->contype == CONSTRAINT(PRIMARY) && count == 1 &&
            key->type.type == TYPE_INTEGER)
            trait_set(s->flow, &key->traits, TRAIT_COMPUTED, SERIAL);
    }
}

/* A foreign key that cascades or sets values lets changes to its target reach further. */
static void declare_reference(struct script *s, const PgQuery__Constraint *c)
{
    struct relation *target = relation_own(s, table_name_of(s, c->pktable), false);
    if (target && (strpbrk(c->fk_del_action, "cnd") || strpbrk(c->fk_upd_action, "cnd"))) {
        trait_set(s->flow, &target->dataset->traits, "watched", "yes");
        flow_declare(s->flow, target->dataset);
    }
}

static void declare_constraint(struct script *s, struct relation *r, struct dataset_field *field,
                               node *n)
{
    const PgQuery__Constraint *c = n->constraint;
    size_t at = place_of(s->b, n);
    bool is_rule = c->contype != CONSTRAINT(DEFAULT) && c->contype != CONSTRAINT(NULL);
    if (is_rule && r->kind == RELATION_TEMPORARY)
        flow_remark(s->flow, at, "the constraints of temporary tables are not checked");
    if (c->contype == CONSTRAINT(PRIMARY) || c->contype == CONSTRAINT(UNIQUE)) {
        declare_key(s, r, field, c, at);
    } else if (field && c->contype == CONSTRAINT(NOTNULL)) {
        trait_set(s->flow, &field->traits, TRAIT_NOT_NULL, "yes");
    } else if (field && c->contype == CONSTRAINT(DEFAULT)) {
        sql_declare_default(s, field, c->raw_expr);
    } else if (field &&
               (c->contype == CONSTRAINT(IDENTITY) || c->contype == CONSTRAINT(GENERATED))) {
        if (c->contype == CONSTRAINT(GENERATED) && !s->is_schema)
            decline(s->b, at, "a generated column is not supported; compute it in a view");
        trait_set(s->flow, &field->traits, TRAIT_COMPUTED, unknown_default(s));
        remark_on_loss(s, at, "sequences and computed defaults");
    } else if (s->is_schema && c->contype == CONSTRAINT(FOREIGN)) {
        declare_reference(s, c);
    } else if (is_rule && r->kind != RELATION_TEMPORARY) {
        remark_on_loss(s, at, "checks and foreign keys");
    }
}

/* The width of an integer that has a sequence; 0 for any other type. */
static int serial_width(const PgQuery__TypeName *type)
{
    static const struct {
        const char *name;
        int width;
    } serials[] = {{"smallserial", 2}, {"serial2", 2},   {"serial", 4},
                   {"serial4", 4},     {"bigserial", 8}, {"serial8", 8}};
    for (size_t i = 0; type->n_names == 1 && i < COUNT_OF(serials); i++)
        if (strcmp(type->names[0]->string->sval, serials[i].name) == 0)
            return serials[i].width;
    return 0;
}

static struct dataset_field *add_field(struct script *s, struct relation *r, const char *name,
                                       struct declared_type type, size_t at)
{
    struct name wanted = {name, !s->host.is_sqlite};
    for (size_t i = 0; i < r->dataset->field_count; i++)
        if (name_matches(wanted, r->dataset->fields[i].name, false))
            refuse(s->b, at, "two columns are called \"%s\"; rename one", name);
    if (r->dataset->field_count == MOST_COLUMNS)
        refuse(s->b, at, "a table can have at most %d columns", MOST_COLUMNS);
    return dataset_add_field(s->flow, r->dataset, name, type);
}

static void declare_column(struct script *s, struct relation *r, const PgQuery__ColumnDef *column)
{
    struct binder *b = s->b;
    size_t at = source_place(b->source, column->location);
    const char *name = source_name(b->source, column->colname, at).text, *obstacle = NULL;
    int width = serial_width(column->type_name);
    struct declared_type type =
        width ? declared_sized(TYPE_INTEGER, width) : bind_type(b, column->type_name);
    if (column->coll_clause && !collation_is_bytes(column->coll_clause))
        decline(b, at, "COLLATE is not supported; text is ordered by its bytes");
    /* A schema's other columns are of use all the same. */
    if (s->is_schema && overlook(s))
        obstacle = binder_format(b, "the column \"%s\" of \"%s\" cannot be used, as %s", name,
                                 r->dataset->name, b->err->error.text);
    struct dataset_field *field =
        add_field(s, r, name, obstacle ? declared_plain(TYPE_TEXT) : type, at);
    trait_set(s->flow, &field->traits, TRAIT_OBSTACLE, obstacle);
    if (width) {
        trait_set(s->flow, &field->traits, TRAIT_NOT_NULL, "yes");
        trait_set(s->flow, &field->traits, TRAIT_COMPUTED, unknown_default(s));
        remark_on_loss(s, at, "sequences and computed defaults");
    }
    for (size_t i = 0; i < column->n_constraints && !b->failed; i++)
        declare_constraint(s, r, field, column->constraints[i]);
}

static void declare_like(struct script *s, struct relation *r, const PgQuery__TableLikeClause *like)
{
    static const struct {
        const char *name;
        unsigned option; /* 0 if it is always taken */
    } taken[] = {{TRAIT_NOT_NULL, 0},
                 {TRAIT_OBSTACLE, 0},
                 {TRAIT_DEFAULT, LIKE_DEFAULTS},
                 {TRAIT_COMPUTED, LIKE_DEFAULTS},
                 {TRAIT_KEY, LIKE_INDEXES},
                 {TRAIT_UNIQUE, LIKE_INDEXES}};
    struct table_name name = table_name_of(s, like->relation);
    const struct relation *model = relation_need(s, name);
    if (like->options & ~(unsigned)LIKE_DEFAULTS)
        remark_on_loss(s, name.at, "indexes, checks and comments from LIKE");
    for (size_t i = 0; model && i < model->dataset->field_count && !s->b->failed; i++) {
        const struct dataset_field *from = &model->dataset->fields[i];
        struct dataset_field *field = add_field(s, r, from->name, from->type, name.at);
        for (size_t j = 0; j < COUNT_OF(taken); j++)
            if (!taken[j].option || like->options & taken[j].option)
                trait_set(s->flow, &field->traits, taken[j].name,
                          trait(&from->traits, taken[j].name));
        if (trait_is(&field->traits, TRAIT_COMPUTED, BY_DATABASE))
            trait_set(s->flow, &field->traits, TRAIT_COMPUTED, unknown_default(s));
        if (trait(&field->traits, TRAIT_OBSTACLE) && !s->is_schema)
            decline(s->b, name.at, "%s", trait(&field->traits, TRAIT_OBSTACLE));
    }
}

void sql_declare_element(struct script *s, struct relation *r, node *n)
{
    if (s->b->failed)
        return;
    if (IS(n, COLUMN_DEF))
        declare_column(s, r, n->column_def);
    else if (IS(n, TABLE_LIKE_CLAUSE))
        declare_like(s, r, n->table_like_clause);
    else
        declare_constraint(s, r, NULL, n);
}

#endif
