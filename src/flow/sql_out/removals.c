/* The statements that empty tables, and that drop tables and views. */
#include "flow/sql_in/traits.h"
#include "flow/sql_out/writer.h"

static const char *form(struct flow *f, enum sql_dialect dialect, const char *name,
                        const char *argument)
{
    struct sql_writer w;
    sqlw_begin(&w, f, dialect);
    const char *text = sqlw_operator(&w, name, FRAGMENTS(sqlw_atom(argument))).text;
    sqlw_end(&w);
    return text;
}

static bool truncates(enum sql_dialect dialect, const struct flow_step *s)
{
    return dialect == SQL_POSTGRES && s->kind == FLOW_WRITE && s->mode == WRITE_REPLACE &&
           s->dataset->kind == DATASET_TABLE && trait(&s->traits, TRAIT_EMPTIES) &&
           !trait_is(&s->traits, TRAIT_EMPTIES, BY_DELETE);
}

/* Tables that foreign keys tie together can be truncated only by one statement. */
static bool goes_with_next(const struct flow *f, enum sql_dialect dialect, size_t i)
{
    return i + 1 < f->step_count && truncates(dialect, f->steps[i]) && !f->steps[i]->plan &&
           trait_is(&f->steps[i]->traits, TRAIT_EMPTIES, BY_TRUNCATE_WITH_NEXT) &&
           truncates(dialect, f->steps[i + 1]) && !f->steps[i + 1]->plan;
}

const char *sql_emptying(struct flow *f, enum sql_dialect dialect, const struct flow_step *write)
{
    const char *names = sql_table_name(f, dialect, write->dataset);
    if (!truncates(dialect, write))
        return form(f, dialect, "clear", names);
    size_t i = 0;
    while (f->steps[i] != write)
        i++;
    if (i > 0 && goes_with_next(f, dialect, i - 1))
        return NULL;
    struct buf list = {0};
    buf_add(&list, slice_of(names));
    while (goes_with_next(f, dialect, i++))
        buf_format(&list, ", %s", sql_table_name(f, dialect, f->steps[i]->dataset));
    const char *text =
        form(f, dialect, trait(&write->traits, TRAIT_RESTARTS) ? "restart" : "truncate",
             buf_string(&list));
    buf_free(&list);
    return text;
}

const char *sql_dropping(struct flow *f, enum sql_dialect dialect, const struct flow_step *drop,
                         bool may_lack)
{
    const char *text = form(f, dialect, may_lack ? "drop if there" : "drop",
                            sql_table_name(f, dialect, drop->dataset));
    if (!trait(&drop->traits, TRAIT_CASCADE))
        return text;
    if (dialect == SQL_POSTGRES)
        return form(f, dialect, "cascade", text);
    flow_remark(f, drop->at, "CASCADE drops only the views that the script itself has made");
    return text;
}

const char *sql_dropping_views(struct flow *f, enum sql_dialect dialect, const struct flow_step *s,
                               bool cascading)
{
    size_t size = strlen(TRAIT_DROPS_VIEW);
    struct buf list = {0};
    for (size_t i = 0; dialect == SQL_POSTGRES && i < s->traits.count; i++) {
        const struct trait *t = &s->traits.list[i];
        if (strncmp(t->name, TRAIT_DROPS_VIEW, size) == 0 &&
            (strcmp(t->value, TRAIT_CASCADE) == 0) == cascading)
            buf_format(&list, "%s%s", list.size > 0 ? ", " : "",
                       sql_name(f, dialect, t->name + size));
    }
    const char *text = list.size > 0 ? form(f, dialect, "drop views", buf_string(&list)) : NULL;
    buf_free(&list);
    return text && cascading ? form(f, dialect, "cascade", text) : text;
}
