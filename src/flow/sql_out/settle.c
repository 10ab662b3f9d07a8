/* A database cannot reach the files of a flow, so each becomes a table that is named after it. */
#include "flow/sql_out/writer.h"

#include <ctype.h>

static bool stands_for(const struct dataset *table, const struct dataset *file)
{
    const char *path =
        table && table->kind == DATASET_TABLE ? trait(&table->traits, SETTLED_FILE) : NULL;
    return path && dataset_same(&(struct dataset){.kind = DATASET_FILE, .path = path}, file);
}

static bool has_same_fields(const struct dataset *x, const struct dataset *y, bool by_name)
{
    bool is_same = x->field_count == y->field_count;
    for (size_t i = 0; is_same && i < x->field_count; i++)
        is_same = x->fields[i].type.type == y->fields[i].type.type &&
                  (!by_name || strcmp(x->fields[i].name, y->fields[i].name) == 0);
    return is_same;
}

/* The last part of the path without its extensions, as a name that needs no quotes. */
static const char *stem_of(struct flow *f, const char *path)
{
    const char *end = path + strlen(path);
    while (end > path && end[-1] == '/')
        end--;
    const char *start = end;
    while (start > path && start[-1] != '/')
        start--;
    start += strspn(start, ".");
    char *stem = binder_new(f->binder, strlen(start) + 1, 1);
    for (size_t i = 0; start + i < end && start[i] != '.'; i++) {
        unsigned char c = (unsigned char)start[i];
        stem[i] = (char)(isalnum(c) ? tolower(c) : c >= 0x80 ? c : '_');
    }
    return strncmp(stem, "sqlite_", strlen("sqlite_")) == 0 ? binder_format(f->binder, "t_%s", stem)
                                                            : stem;
}

static const char *name_table(struct flow *f, enum sql_dialect dialect, const char *path)
{
    struct map taken = {0};
    for (size_t i = 0; i < f->step_count; i++) {
        const struct flow_step *s = f->steps[i];
        if (s->view || (s->dataset && s->dataset->kind == DATASET_TABLE))
            sqlw_reserve(&taken, s->view ? s->view : s->dataset->name);
    }
    const char *name = sqlw_claim(f, dialect, &taken, NULL, stem_of(f, path));
    map_free(&taken);
    return name;
}

/* The table that the file already has. Reads that see it differently each have their own, as long
 * as nothing writes it. */
static const struct dataset *find_table(struct flow *f, const struct flow_step *s)
{
    const struct dataset *found = NULL;
    for (size_t i = 0; i < f->step_count && f->steps[i] != s; i++) {
        const struct flow_step *other = f->steps[i];
        if (!stands_for(other->dataset, s->dataset))
            continue;
        bool only_reads = other->kind == FLOW_READ && s->kind == FLOW_READ;
        if (s->kind == FLOW_DROP || has_same_fields(other->dataset, s->dataset, only_reads))
            found = other->dataset;
        else if (!only_reads && other->kind != FLOW_DROP)
            refuse(f->binder, s->at,
                   "%s becomes a table, so it must have the same types here as at %s; declare them",
                   dataset_title(f, s->dataset), flow_place(f, other->at));
    }
    return found;
}

static void explain(struct flow *f, enum sql_dialect dialect, const struct flow_step *s,
                    const char *path)
{
    bool is_postgres = dialect == SQL_POSTGRES;
    if (s->kind == FLOW_READ)
        flow_remark(f, s->at, "the file %s becomes the table %s; load it first, as with %s", path,
                    s->dataset->name, is_postgres ? "psql's \\copy" : "sqlite3's .import");
    else if (s->kind == FLOW_WRITE)
        flow_remark(f, s->at, "the file %s becomes the table %s; export it afterwards, as with %s",
                    path, s->dataset->name, is_postgres ? "psql's \\copy" : "sqlite3's .once");
}

void sqlw_settle(struct flow *f, enum sql_dialect dialect, struct flow_step *s)
{
    if (s->kind == FLOW_STREAM) {
        refuse(f->binder, s->at,
               "the stream %s cannot be translated to SQL, which runs no commands; store its "
               "input, and run '%s' on that",
               s->name, s->command);
        return;
    }
    const struct dataset *file = s->dataset;
    if (file->kind != DATASET_FILE)
        return;
    const char *path = file->path ? file->path : file->name;
    const struct dataset *known = find_table(f, s);
    struct dataset *table =
        dataset_new(f, DATASET_TABLE, known ? known->name : name_table(f, dialect, path));
    trait_set(f, &table->traits, SETTLED_FILE, path);
    bool is_alike = known && known->field_count == file->field_count;
    for (size_t i = 0; i < file->field_count; i++)
        dataset_add_field(f, table, (is_alike ? known : file)->fields[i].name,
                          file->fields[i].type);
    s->dataset = table;
    if (!known)
        explain(f, dialect, s, path);
}
