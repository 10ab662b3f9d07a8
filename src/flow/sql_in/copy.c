/* COPY, with CSV files and with the rows that follow it in a dump. */
#include "flow/sql_in/script.h"

#ifdef HAVE_PG_QUERY

#include "base/text.h"

#include <ctype.h>
#include <strings.h>

struct layout {
    bool is_csv, has_header;
    const char *delimiter; /* or NULL */
};

/* "true" if it has no value. */
static const char *option_text(const PgQuery__DefElem *option)
{
    node *n = option->arg;
    if (n && IS(n, STRING))
        return n->string->sval;
    if (n && IS(n, INTEGER))
        return n->integer->ival ? "true" : "false";
    return !n || (IS(n, BOOLEAN) && n->boolean->boolval) ? "true" : IS(n, BOOLEAN) ? "false" : "*";
}

/* Whether an option says only what holds without it. */
static bool is_usual(const char *name, const char *value, bool is_csv)
{
    static const char *const usual[][2] = {
        {"format", "csv"},    {"format", "text"},    {"quote", "\""},    {"escape", "\""},
        {"encoding", "utf8"}, {"encoding", "utf-8"}, {"freeze", "true"}, {"freeze", "false"},
        {"header", "false"},  {"header", "off"}};
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        if (strcmp(name, usual[i][0]) == 0 && strcasecmp(value, usual[i][1]) == 0)
            return true;
    return strcmp(name, "null") == 0 && strcmp(value, is_csv ? "" : "\\N") == 0;
}

static struct layout read_options(struct script *s, const PgQuery__CopyStmt *c)
{
    struct layout l = {0};
    for (size_t i = 0; i < c->n_options; i++)
        l.is_csv |= strcmp(c->options[i]->def_elem->defname, "format") == 0 &&
                    strcasecmp(option_text(c->options[i]->def_elem), "csv") == 0;
    for (size_t i = 0; i < c->n_options; i++) {
        const char *name = c->options[i]->def_elem->defname,
                   *value = option_text(c->options[i]->def_elem);
        size_t at = place_of(s->b, c->options[i]);
        if (strcmp(name, "header") == 0 && l.is_csv &&
            (strcasecmp(value, "true") == 0 || strcasecmp(value, "on") == 0))
            l.has_header = true;
        else if (strcmp(name, "delimiter") == 0 &&
                 (strlen(value) != 1 || strchr("\r\n\"\\", *value)))
            refuse(s->b, at,
                   "the delimiter must be one byte, and no quote, backslash or end of line");
        else if (strcmp(name, "delimiter") == 0)
            l.delimiter = value;
        else if (!is_usual(name, value, l.is_csv))
            decline(s->b, at, "COPY with %s '%s' is not supported", name, value);
    }
    return l;
}

static struct dataset *file_of(struct script *s, const char *path, struct layout l)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (!l.is_csv)
        decline(s->b, s->at, "COPY with a file is supported only for CSV; add (FORMAT csv)");
    struct dataset *d =
        dataset_new(s->flow, DATASET_FILE,
                    arena_copy(binder_arena(s->b), (struct slice){name, strcspn(name, ".")}));
    d->path = binder_format(s->b, "%s", path);
    d->style = "csv";
    trait_set(s->flow, &d->traits, "delimiter",
              l.delimiter && *l.delimiter != ',' ? l.delimiter : NULL);
    trait_set(s->flow, &d->traits, "header", l.has_header ? NULL : "no");
    return d;
}

/* Reads what follows a backslash, and gives how much of it that is. */
static size_t unescape(struct slice rest, struct buf *out)
{
    static const char letters[] = "bfnrtv", meanings[] = "\b\f\n\r\t\v";
    bool is_hex = rest.size > 1 && rest.data[0] == 'x' && isxdigit((unsigned char)rest.data[1]);
    size_t size = is_hex;
    int code = 0;
    for (; size < MIN(rest.size, 3); size++) {
        int c = tolower((unsigned char)rest.data[size]);
        if (is_hex ? !isxdigit(c) : c < '0' || c > '7')
            break;
        code = code * (is_hex ? 16 : 8) + (c <= '9' ? c - '0' : c - 'a' + 10);
    }
    const char *letter = strchr(letters, rest.data[0]);
    buf_add_byte(out, (char)(size > 0 ? code : letter ? meanings[letter - letters] : rest.data[0]));
    return MAX(size, 1);
}

/* Takes one field from the front of a line in COPY's text format. */
static struct value take_field(struct script *s, struct slice *line, char delimiter,
                               const struct dataset_field *field, size_t at)
{
    struct buf text = {0};
    size_t size = 0;
    while (size < line->size && line->data[size] != delimiter)
        if (line->data[size++] == '\\' && size < line->size)
            size += unescape(slice_from(*line, size), &text);
        else
            buf_add_byte(&text, line->data[size - 1]);
    if (!text_is_utf8(buf_slice(&text)) || strlen(buf_string(&text)) < text.size)
        refuse(s->b, at, "this is not text in UTF-8");
    bool is_null = slice_equal((struct slice){line->data, size}, SLICE_LITERAL("\\N"));
    struct value v = assign_text(s, is_null ? SLICE_NONE : buf_slice(&text), field, at);
    buf_free(&text);
    *line = size < line->size ? slice_from(*line, size + 1) : SLICE_NONE;
    return v;
}

static void list_line(struct script *s, struct relation *r, struct targets targets,
                      struct slice line, char delimiter)
{
    const struct dataset *d = r->dataset;
    size_t at = s->splitter.base + (size_t)(line.data - s->splitter.text.data), i = 0;
    struct value *row = listing_add(s, r);
    for (size_t k = 0; targets.count < d->field_count && k < d->field_count; k++)
        listing_default(s, &d->fields[k], &row[k]);
    for (; i < targets.count && line.data; i++)
        row[targets.fields[i]] = take_field(s, &line, delimiter, &d->fields[targets.fields[i]], at);
    if (i < targets.count || line.data)
        refuse(s->b, at, "this line must have %zu fields", targets.count);
}

static void copy_lines(struct script *s, struct relation *r, struct targets targets,
                       struct layout l, struct slice data)
{
    if (l.is_csv)
        decline(s->b, s->at, "CSV within a script is not supported; put it in a file");
    for (size_t k = 0; k < r->dataset->field_count; k++) {
        size_t i = 0;
        while (i < targets.count && targets.fields[i] != k)
            i++;
        if (i == targets.count && trait(&r->dataset->fields[k].traits, TRAIT_COMPUTED))
            decline(s->b, s->at, "the default of \"%s\" is not supported here; give it a value",
                    r->dataset->fields[k].name);
    }
    while (data.size > 0 && !s->b->failed) {
        const char *end = memchr(data.data, '\n', data.size);
        struct slice line = end ? slice_between(data.data, end) : data;
        data = slice_from(data, line.size + (end != NULL));
        line.size -= line.size > 0 && line.data[line.size - 1] == '\r';
        list_line(s, r, targets, line, (char)(l.delimiter ? *l.delimiter : '\t'));
    }
    listing_write(s);
}

static void copy_from(struct script *s, const PgQuery__CopyStmt *c, struct layout l,
                      struct slice data)
{
    struct relation *r = relation_target(s, c->relation);
    if (!r)
        return;
    struct targets targets = assign_targets(s, r, c->attlist, c->n_attlist);
    struct dataset *file = c->filename[0] ? file_of(s, c->filename, l) : NULL;
    if (s->b->failed)
        return;
    r = assign_narrow(s, r, &targets);
    if (!file) {
        copy_lines(s, r, targets, l, data);
        return;
    }
    trait_set(s->flow, &file->traits, "by place", l.has_header ? "yes" : NULL);
    for (size_t i = 0; i < targets.count; i++) {
        const struct dataset_field *field = &r->dataset->fields[targets.fields[i]];
        dataset_add_field(s->flow, file, field->name, field->type);
    }
    struct plan *rows = flow_scan(s->flow, flow_read(s->flow, file->name, file, s->at), s->at);
    assign_rows(s, r, targets, plan_projected(s->b, rows));
}

static struct plan *copied_columns(struct script *s, const PgQuery__CopyStmt *c)
{
    struct table_name name = table_name_of(s, c->relation);
    struct relation *r = relation_need(s, name);
    if (!r)
        return NULL;
    struct targets targets = assign_targets(s, r, c->attlist, c->n_attlist);
    struct table *t = relation_scan(s, r, name.at);
    struct plan *plan = plan_new(s->b, PLAN_PROJECT, t->plan, name.at);
    for (size_t i = 0; i < targets.count && !s->b->failed; i++) {
        const struct entry *e = &t->entries[targets.fields[i]];
        plan_bind(s->b, plan, e->name, table_column(s->b, t, e, name.at));
    }
    return plan;
}

static void copy_to(struct script *s, const PgQuery__CopyStmt *c, struct layout l)
{
    if (c->query && !IS(c->query, SELECT_STMT)) {
        decline(s->b, s->at, "RETURNING is not supported");
        return;
    }
    struct plan *plan =
        c->query ? script_query(s, c->query->select_stmt, NULL, 0) : copied_columns(s, c);
    struct dataset *file = c->filename[0] ? file_of(s, c->filename, l) : NULL;
    if (s->b->failed)
        return;
    if (file) {
        flow_write(s->flow, file->name, plan, file, WRITE_REPLACE, s->at);
        return;
    }
    if (!l.has_header || (l.delimiter && *l.delimiter != ','))
        flow_remark(s->flow, s->at,
                    "what is copied to STDOUT is shown as any result is: as CSV with a header");
    script_show(s, plan);
}

void sql_copy(struct script *s, node *n)
{
    const PgQuery__CopyStmt *c = n->copy_stmt;
    struct slice data = c->is_from && !c->filename[0] ? sql_split_data(&s->splitter) : SLICE_NONE;
    if (s->is_schema)
        return;
    struct layout l = read_options(s, c);
    if (c->is_program)
        decline(s->b, s->at, "COPY with PROGRAM is not supported; use a file");
    if (c->where_clause)
        decline(s->b, place_of(s->b, c->where_clause),
                "COPY with WHERE is not supported; copy into a temporary table first");
    if (c->is_from)
        copy_from(s, c, l, data);
    else
        copy_to(s, c, l);
}

#endif
