/* Where rows enter and leave a script: LOAD, STORE, DUMP and STREAM. */
#include "flow/language.h"
#include "flow/pig_out/writer.h"
#include "flow/sql_in/traits.h"

static const char *delimiter(struct pig_writer *w, const struct dataset *d, const char *usual)
{
    const char *byte = trait(&d->traits, "delimiter");
    return pig_string(w, slice_of(byte ? byte : usual));
}

/* The USING clause, with a space before it; or nothing. */
static const char *storage(struct pig_writer *w, const struct dataset *d, bool reads)
{
    if (trait_is(&d->traits, "storage", "TextLoader"))
        return " USING TextLoader()";
    if (!trait_is(&d->traits, "storage", "CSVExcelStorage"))
        return trait(&d->traits, "delimiter")
                   ? binder_format(w->binder, " USING PigStorage(%s)", delimiter(w, d, "\t"))
                   : "";
    bool has_header = trait_is(&d->traits, "header", "yes");
    return binder_format(
        w->binder,
        "\n    USING org.apache.pig.piggybank.storage.CSVExcelStorage(\n        %s, '%s', '%s'%s)",
        delimiter(w, d, ","),
        trait_is(&d->traits, "multiline", "yes") ? "YES_MULTILINE" : "NO_MULTILINE",
        trait_is(&d->traits, "eol", "UNIX")      ? "UNIX"
        : trait_is(&d->traits, "eol", "WINDOWS") ? "WINDOWS"
                                                 : "NOCHANGE",
        !has_header ? ""
        : reads     ? ", 'SKIP_INPUT_HEADER'"
                    : ", 'WRITE_OUTPUT_HEADER'");
}

static bool is_used(const struct pig_writer *w, const struct flow_step *s, size_t i)
{
    return map_find(&w->used, ADDRESS_KEY(s->columns[i])) != NULL;
}

static const char *shape_of(struct pig_writer *w, const struct dataset_field *field)
{
    const char *shape = field->type.type == TYPE_JSON ? trait(&field->traits, "shape") : NULL;
    if (trait(&field->traits, "rest"))
        refuse(w->binder, w->step->at,
               "the fields of these rows are not known; give LOAD a schema with AS");
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:,()[]{} ";
    if (shape && shape[strspn(shape, allowed)])
        refuse(w->binder, w->step->at, "the shape of the field %s is no type of Pig's",
               field->name);
    return shape;
}

static const char *loaded_type(struct pig_writer *w, const struct flow_step *s, size_t i)
{
    const struct dataset_field *field = &s->dataset->fields[i];
    if (shape_of(w, field))
        return shape_of(w, field);
    bool is_sql_word = field->type.type == TYPE_BOOLEAN && trait(&s->dataset->traits, "sql");
    if (is_sql_word ||
        (!is_used(w, s, i) && !dictionary_type(w->flow->dictionary, PIG_ENGINE, field->type)))
        return "chararray";
    return pig_type(w, field->type, s->at);
}

/* The fields of a step's dataset, and the text of their schema. */
static struct pig_rows declare(struct pig_writer *w, const struct flow_step *s, const char *alias,
                               const char **schema)
{
    struct pig_rows rows = {.alias = alias, .stem = s->name};
    rows = pig_with_columns(w, rows, s->columns, s->column_count);
    const char **items = binder_new(w->binder, rows.count + 1, sizeof *items);
    struct map taken = {0};
    for (size_t i = 0; i < rows.count; i++) {
        const struct dataset_field *field = &s->dataset->fields[i];
        const char *name = pig_claim(w, &taken, s->columns[i]->name);
        *APPEND(w->binder, rows.fields, rows.field_count) = name;
        items[i] = binder_format(w->binder, "%s:%s", name, loaded_type(w, s, i));
        bool has_scale = field->type.type == TYPE_NUMERIC && field->type.precision >= 0;
        rows.terms[i] = (struct pig_term){
            name,
            LEVEL_ATOM,
            i,
            name,
            .never_null = trait(&field->traits, TRAIT_NOT_NULL) || trait(&field->traits, TRAIT_KEY),
            .scale = has_scale || field->type.type == TYPE_INTEGER ? MAX(field->type.scale, 0)
                                                                   : UNKNOWN_SCALE,
            .shape = shape_of(w, field)};
    }
    map_free(&taken);
    *schema = rows.count > 0
                  ? binder_format(w->binder, " AS (%s)", pig_list(w, items, rows.count, ","))
                  : "";
    return rows;
}

/* What makes SQL's value of a field that Pig has loaded, or NULL. */
static const char *mending(const struct dataset_field *field, bool never_null)
{
    if (field->type.type == TYPE_BOOLEAN)
        return "($1 == '' ? null : (LOWER(TRIM($1)) IN ('t', 'true', 'y', 'yes', 'on', '1') ? true "
               ": false))";
    if (field->type.type == TYPE_TIMESTAMPTZ)
        return "ToDate(ToMilliSeconds($1))";
    if (field->type.type != TYPE_TEXT && field->type.type != TYPE_TIME)
        return NULL;
    if (field->type.is_padded)
        return never_null ? "RTRIM($1)" : "($1 == '' ? null : RTRIM($1))";
    return never_null ? NULL : "($1 == '' ? null : $1)";
}

struct pig_rows pig_load(struct pig_writer *w, const struct flow_step *s, const char *alias)
{
    const struct dataset *d = s->dataset;
    const char *schema = NULL;
    struct pig_rows rows = declare(w, s, alias, &schema);
    struct pig_rows used = pig_with_columns(w, rows, NULL, rows.count);
    used.count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        if (!is_used(w, s, i))
            continue;
        struct pig_term *term = &used.terms[used.count++];
        const char *template =
            trait(&d->traits, "sql") ? mending(&d->fields[i], rows.terms[i].never_null) : NULL;
        *term = rows.terms[i];
        if (template) {
            term->text = pig_expand(w, template, term, 1).text;
            term->field = NO_FIELD;
            used.alias = NULL;
        }
    }
    bool mends = !used.alias;
    used.alias = mends ? pig_alias(w, NULL, s->name, "file") : alias;
    pig_say(w, "load",
            TEXTS(used.alias, pig_string(w, slice_of(d->path)), storage(w, d, true), schema));
    if (!mends)
        return rows;
    pig_generate(w, &used, alias);
    rows.fields = used.fields;
    rows.field_count = used.field_count;
    for (size_t i = 0, k = 0; i < rows.count; i++)
        if (is_used(w, s, i))
            rows.terms[i] = used.terms[k++];
    return rows;
}

static bool is_from_pig(const struct flow_step *s)
{
    return s->part && s->part->language == &pig_language;
}

/* A relation with the dataset's fields, in which Pig's text for a value is the right one. */
static struct pig_rows arrange(struct pig_writer *w, const struct flow_step *s,
                               const struct dataset *d, const char *alias)
{
    struct pig_rows rows = s->plan ? pig_plan(w, s->plan, NULL)
                                   : pig_listed(w, d, pig_alias(w, NULL, s->name, "none"));
    bool has_header = trait_is(&d->traits, "header", "yes");
    bool is_sql = d->kind == DATASET_CONSOLE ? !is_from_pig(s) : trait(&d->traits, "sql") != NULL;
    for (size_t i = 0; i < rows.count; i++) {
        struct declared_type type = d->fields[i].type;
        if (s->plan && (type.type == TYPE_DATE || (type.type == TYPE_TIMESTAMP && is_sql)))
            rows.terms[i] = pig_cast(w, expr_column(w->binder, s->plan->columns[i], s->at),
                                     rows.terms[i], declared_plain(TYPE_TEXT));
        rows.terms[i].name = d->fields[i].name;
    }
    pig_make_exact(w, &rows, has_header || !is_from_pig(s), alias);
    for (size_t i = 0; has_header && i < rows.count; i++)
        if (strcmp(rows.fields[i], d->fields[i].name) != 0)
            flow_remark(w->flow, s->at,
                        "the header of %s has %s for \"%s\", a name that Pig does not allow there",
                        d->path, rows.fields[i], d->fields[i].name);
    return rows;
}

static bool is_loaded(const struct flow *f, const struct dataset *d)
{
    for (size_t i = 0; i < f->step_count; i++)
        if (f->steps[i]->kind == FLOW_READ && dataset_same(f->steps[i]->dataset, d))
            return true;
    return false;
}

/* rmf takes its path without quotes, and expands patterns in it. */
static bool can_remove(const char *path)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./-";
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return !path[strspn(path, plain)] && !strstr(path, "--") && *path != '-' &&
           name[strspn(name, ".")];
}

void pig_store(struct pig_writer *w, const struct flow_step *s, const char *alias)
{
    const struct dataset *d = s->dataset;
    struct pig_rows rows = arrange(w, s, d, alias);
    if (d->kind == DATASET_CONSOLE) {
        pig_say(w, "dump", TEXTS(rows.alias));
        return;
    }
    if (is_loaded(w->flow, d))
        refuse(w->binder, s->at,
               "Pig cannot store into %s, which the script loads; write to another table or file",
               d->path);
    if (s->mode == WRITE_REPLACE && can_remove(d->path))
        pig_say(w, "remove", TEXTS(d->path));
    else if (s->mode != WRITE_CREATE)
        flow_remark(
            w->flow, s->at,
            "Pig cannot %s %s: the script stores the new rows there, and fails if it exists",
            s->mode == WRITE_APPEND ? "add to" : "replace", d->path);
    pig_say(w, "store", TEXTS(rows.alias, pig_string(w, slice_of(d->path)), storage(w, d, false)));
}

static const char *backquoted(struct pig_writer *w, const struct flow_step *s)
{
    if (strpbrk(s->command, "`\n\r"))
        refuse(w->binder, s->at,
               "a command in Pig can have no backquote and no line break; put it in a file, and "
               "run that");
    char *text = binder_new(w->binder, 2 * strlen(s->command) + 1, 1), *end = text;
    for (const char *c = s->command; *c; *end++ = *c++)
        if (*c == '\\' || *c == '$')
            *end++ = '\\';
    return binder_format(w->binder, "`%s`", text);
}

struct pig_rows pig_stream(struct pig_writer *w, const struct flow_step *s, const char *alias)
{
    const struct dataset *both[] = {s->feed, s->dataset};
    for (size_t i = 0; i < COUNT_OF(both); i++)
        if (strcmp(both[i]->style, "pig") != 0 || trait(&both[i]->traits, "storage"))
            refuse(w->binder, s->at,
                   "Pig streams only plain fields with a delimiter; have the command read and "
                   "write those");
    struct pig_rows input = arrange(w, s, s->feed, NULL);
    const char *command = backquoted(w, s), *schema = NULL;
    if (trait(&s->feed->traits, "delimiter") || trait(&s->dataset->traits, "delimiter")) {
        const char *name = pig_alias(w, NULL, s->name, "command");
        pig_say(w, "command",
                TEXTS(name, command, delimiter(w, s->feed, "\t"), delimiter(w, s->dataset, "\t")));
        command = name;
    }
    struct pig_rows rows = declare(w, s, alias, &schema);
    pig_say(w, "stream", TEXTS(alias, input.alias, command, schema));
    return rows;
}
