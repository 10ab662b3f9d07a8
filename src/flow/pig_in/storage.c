/* LOAD, STORE, DUMP and STREAM: the datasets that they use. */
#include "flow/pig_in/reader.h"

#include <stdlib.h>
#include <strings.h>

#define CSV_STORAGE "org.apache.pig.piggybank.storage.CSVExcelStorage"

/* Layouts */

static void decline_storage(struct pig_reader *r, const struct pig_function *storage,
                            const char *why, const char *detail)
{
    r->at = storage->at;
    pig_decline(r, binder_format(r->b, "the storage function %s", storage->name), "%s%s", why,
                detail);
}

/* Pig undoes a second layer of escapes in it. */
static void set_delimiter(struct pig_reader *r, struct dataset *d,
                          const struct pig_function *storage)
{
    const char *text = storage->args.list[0];
    char *end = NULL;
    long code = (unsigned char)text[0];
    if (text[0] == '\\' && (text[1] == 'x' || text[1] == 'u'))
        code = strtol(text + 2, &end, text[1] == 'x' ? 16 : 10);
    else if (strcmp(text, "\\t") == 0)
        code = '\t';
    else if (strlen(text) != 1)
        code = 0;
    if (code <= 0 || code > 0x7f || (end && *end))
        refuse(r->b, storage->at,
               "the delimiter must be one character of ASCII, such as ',' or '\\t'");
    else
        trait_set(r->f, &d->traits, "delimiter", (char[]){(char)code, 0});
}

static const struct {
    size_t place;
    const char *word, *trait, *value;
    bool in_reads, in_writes; /* where it has that effect */
} csv_options[] = {
    {1, "YES_MULTILINE", "multiline", "yes", true, true},
    {1, "NO_MULTILINE", NULL, NULL, false, false},
    {2, "UNIX", "eol", "UNIX", true, true},
    {2, "WINDOWS", "eol", "WINDOWS", true, true},
    {2, "NOCHANGE", NULL, NULL, false, false},
    {3, "SKIP_INPUT_HEADER", "header", "yes", true, false},
    {3, "WRITE_OUTPUT_HEADER", "header", "yes", false, true},
    {3, "READ_INPUT_HEADER", NULL, NULL, false, false},
    {3, "SKIP_OUTPUT_HEADER", NULL, NULL, false, false},
    {3, "DEFAULT", NULL, NULL, false, false},
};

static void set_csv_options(struct pig_reader *r, struct dataset *d,
                            const struct pig_function *storage, bool is_read)
{
    for (size_t i = 1; i < storage->args.count; i++) {
        size_t k = 0;
        while (k < COUNT_OF(csv_options) &&
               (csv_options[k].place != i ||
                strcasecmp(csv_options[k].word, storage->args.list[i]) != 0))
            k++;
        if (k == COUNT_OF(csv_options))
            decline_storage(r, storage, "this option is not known: ", storage->args.list[i]);
        else if (is_read ? csv_options[k].in_reads : csv_options[k].in_writes)
            trait_set(r->f, &d->traits, csv_options[k].trait, csv_options[k].value);
    }
    r->has_line_breaks |= is_read && trait(&d->traits, "multiline");
}

/* `path` is NULL for a stream, and `storage` for the default. */
static struct dataset *file_of(struct pig_reader *r, const char *name, const char *path,
                               const struct pig_function *storage, bool is_read)
{
    struct dataset *d = dataset_new(r->f, DATASET_FILE, name);
    d->path = path;
    d->style = "pig";
    if (path && !*path)
        refuse(r->b, r->at, "the path is empty");
    if (!storage || (!storage->name && !storage->command))
        return d;
    const struct pig_statement *defined = storage->name ? pig_definition(r, storage->name) : NULL;
    storage = defined ? &defined->function : storage;
    if (!storage->name) {
        refuse(r->b, r->at, "USING needs a function such as PigStorage(','), not a command");
        return d;
    }
    const char *function = pig_builtin_name(storage->name);
    bool is_csv = path && strcmp(function, CSV_STORAGE) == 0;
    bool is_text =
        path && is_read && strcmp(function, "TextLoader") == 0 && storage->args.count == 0;
    if (is_csv || is_text)
        trait_set(r->f, &d->traits, "storage", is_csv ? "CSVExcelStorage" : function);
    else if (strcmp(function, "PigStorage") != 0 && (path || strcmp(function, "PigStreaming") != 0))
        decline_storage(r, storage, "only these are translated: ",
                        path ? "PigStorage, TextLoader and CSVExcelStorage" : "PigStreaming");
    if (storage->args.count > 0 && !flow_failed(r->f))
        set_delimiter(r, d, storage);
    if (is_csv)
        set_csv_options(r, d, storage, is_read);
    for (size_t i = 1; !is_csv && i < storage->args.count; i++)
        if (*storage->args.list[i] && strcmp(storage->args.list[i], "-noschema") != 0)
            decline_storage(r, storage, "this option is not translated: ", storage->args.list[i]);
    return d;
}

static void add_field(struct pig_reader *r, struct dataset *d, const char *name,
                      const struct pig_item *x, struct declared_type type)
{
    struct traits *traits = &dataset_add_field(r->f, d, name, type)->traits;
    if (x->type == PIG_REST)
        trait_set(r->f, traits, "rest", "yes");
    else if (type.type == TYPE_JSON)
        trait_set(r->f, traits, "shape", pig_shape(r, x));
    else if (x->type == PIG_BYTEARRAY && type.type == TYPE_TEXT)
        trait_set(r->f, traits, "untyped", "yes");
}

/* Reading */

static struct pig_origin *next_origin(struct pig_reader *r)
{
    if (r->origins_met == r->origin_count)
        *APPEND(r->b, r->origins, r->origin_count) = binder_new(r->b, 1, sizeof(struct pig_origin));
    return r->origins[r->origins_met++];
}

/* An untyped field that is only ever cast to one type is read as that. */
static enum pig_type type_to_read(const struct pig_item *x)
{
    const struct pig_origin *origin = pig_origin_of(x->origin);
    unsigned uses = origin && !origin->needs_rest && x->position < origin->width
                        ? origin->uses[x->position]
                        : 0;
    for (enum pig_type type = PIG_BOOLEAN; type <= PIG_DATETIME; type++)
        if (uses == 1U << type && type != PIG_BIGINTEGER)
            return type;
    return x->type;
}

/* Gives the dataset its fields, and gives their items without values. */
static struct pig_item lay_out(struct pig_reader *r, struct dataset *d,
                               const struct pig_item *schema, struct pig_origin *origin)
{
    const struct pig_origin *needs = origin->same ? pig_origin_of(origin->same) : origin;
    bool is_line = trait_is(&d->traits, "storage", "TextLoader"),
         is_open = schema->count == 0 && !is_line;
    bool has_rest = is_open && (r->is_survey || needs->needs_rest);
    size_t width = !is_open       ? MAX(schema->count, 1)
                   : r->is_survey ? 0
                                  : MAX(needs->width, !has_rest);
    if (has_rest && width > 0)
        flow_remark(r->f, r->at,
                    "without a schema, a line that ends before the last position in use is filled "
                    "with nulls, where Pig leaves it short");
    struct pig_item row = {.type = PIG_TUPLE};
    for (size_t i = 0; i < width + has_rest; i++) {
        struct pig_item x = i < schema->count ? schema->members[i] : (struct pig_item){0};
        x.type = i == width ? PIG_REST : x.type;
        x.origin = x.type == PIG_BYTEARRAY || x.type == PIG_REST ? origin : NULL;
        x.position = x.column = i;
        origin->is_untyped |= x.origin != NULL;
        const char *name = x.name ? x.name : i == width ? "rest" : binder_format(r->b, "f%zu", i);
        add_field(r, d, name, &x,
                  pig_declared(r->is_survey || i == width ? x.type : type_to_read(&x)));
        if (x.name && pig_has_exactly(&row, x.name))
            refuse(r->b, r->at, "two fields are named %s; give one another name", x.name);
        pig_add(r, &row, x);
    }
    return row;
}

static struct pig_rows rows_of(struct pig_reader *r, const struct pig_relation *made,
                               struct flow_step *step)
{
    struct pig_rows rows = {.state = PIG_AS_STORED, .origin = next_origin(r)};
    rows.row = lay_out(r, step->dataset, &made->statement->schema, rows.origin);
    flow_list_columns(r->f, step);
    pig_keep_hints(r, made->statement, step);
    rows.plan = flow_scan(r->f, step, r->at);
    for (size_t i = 0; i < rows.row.count; i++)
        rows.row.members[i] = pig_take_column(r, rows.row.members[i], rows.plan);
    if (rows.origin->needs_order) {
        struct column *place = pig_number_rows(r, &rows.plan, "row_number", NULL, 0);
        APPEND(r->b, rows.order, rows.order_count)->expr = expr_column(r->b, place, r->at);
    }
    return rows;
}

/* Pig has no rows without a file, so our own scripts take a line of any file for one. */
static bool is_any_line(const struct pig_reader *r, const struct pig_statement *s)
{
    return s->schema.count == 1 && pig_has_exactly(&s->schema, "any_line") &&
           trait_is(&r->parameters, "ANY_FILE", s->text);
}

PIG_OPERATOR_BODY(pig_run_load)
{
    const struct pig_statement *s = made->statement;
    struct pig_rows rows = {.plan = plan_new(r->b, PLAN_ONE_ROW, NULL, s->at),
                            .row.type = PIG_TUPLE};
    if (is_any_line(r, s)) {
        pig_add(r, &rows.row, pig_null(r, &s->schema.members[0]));
        return rows;
    }
    struct dataset *d = file_of(r, made->name, s->text, &s->function, true);
    return flow_failed(r->f) ? rows : rows_of(r, made, flow_read(r->f, made->name, d, s->at));
}

/* Writing */

/* Gives the dataset its fields, and gives the plan that fills them. */
static struct plan *plan_to_write(struct pig_reader *r, struct pig_relation *input,
                                  struct dataset *d)
{
    struct pig_rows rows = pig_open(r, input);
    pig_sort(r, &rows);
    struct pig_item row = {.type = PIG_TUPLE};
    for (size_t i = 0; i < rows.row.count; i++) {
        pig_note_use(r, &rows.row.members[i], PIG_BYTEARRAY);
        pig_add(r, &row, pig_packed(r, &rows.row.members[i]));
    }
    const char **names = pig_column_names(r, &row);
    rows.row = row;
    rows.order_count = 0;
    pig_project(r, &rows);
    for (size_t i = 0; i < row.count && !flow_failed(r->f); i++) {
        const struct pig_item *x = &row.members[i];
        add_field(r, d, x->name && trait(&d->traits, "header") ? x->name : names[i], x,
                  rows.plan->columns[i]->declared);
    }
    return rows.plan;
}

/* Whether the last thing done to the dataset was to remove it. That step then goes. */
static bool undo_removal(struct pig_reader *r, const struct dataset *d)
{
    for (size_t i = r->f->step_count; i-- > 0 && r->f->steps[i]->part == r->part;) {
        const struct flow_step *step = r->f->steps[i];
        if (!step->dataset || !step->dataset->path || !dataset_same(step->dataset, d))
            continue;
        if (step->kind == FLOW_DROP)
            flow_remove(r->f, step);
        return step->kind == FLOW_DROP;
    }
    return false;
}

static const char *last_word(struct pig_reader *r, const char *path)
{
    size_t end = strlen(path);
    while (end > 0 && path[end - 1] == '/')
        end--;
    size_t start = end;
    while (start > 0 && path[start - 1] != '/')
        start--;
    return binder_format(r->b, "%.*s", (int)(end - start), path + start);
}

void pig_run_store(struct pig_reader *r, const struct pig_statement *s, struct pig_relation *input)
{
    bool is_dump = s->verb == PIG_DUMP;
    struct dataset *d = is_dump ? dataset_new(r->f, DATASET_CONSOLE, input->name)
                                : file_of(r, last_word(r, s->text), s->text, &s->function, false);
    struct plan *plan = plan_to_write(r, input, d);
    if (flow_failed(r->f))
        return;
    enum write_mode mode = is_dump              ? WRITE_APPEND
                           : undo_removal(r, d) ? WRITE_REPLACE
                                                : WRITE_CREATE;
    const char *name = binder_format(r->b, "%s_%s", is_dump ? "dump" : "store", input->name);
    struct flow_step *step = flow_write(r->f, name, plan, d, mode, s->at);
    pig_keep_delayed_hints(r, input, step);
    pig_keep_hints(r, s, step);
}

void pig_remove(struct pig_reader *r, const char *path)
{
    if (strpbrk(path, "*?[{"))
        pig_decline(r, "the removal of a glob", "name each path instead");
    struct dataset *d = file_of(r, last_word(r, path), path, NULL, false);
    if (!flow_failed(r->f))
        flow_add(r->f, FLOW_DROP, binder_format(r->b, "remove_%s", d->name), r->at)->dataset = d;
}

PIG_OPERATOR_BODY(pig_run_stream)
{
    const struct pig_function *command = &made->statement->function;
    const struct pig_statement *defined = command->name ? pig_definition(r, command->name) : NULL;
    command = defined ? &defined->function : command;
    if (!command->command)
        refuse(r->b, made->statement->function.at,
               "STREAM needs a command in backticks, or a name that DEFINE has given to one");
    else if (command->obstacle)
        pig_decline(r, "the STREAM", "%s is not translated; use stdin and stdout",
                    command->obstacle);
    else if (command->args.count > 0)
        flow_remark(r->f, command->at,
                    "SHIP, CACHE and STDERR are left out: a command runs in the working directory");
    struct dataset *feed = file_of(r, made->name, NULL, command->input, false);
    struct dataset *result = file_of(r, made->name, NULL, command->output, true);
    struct plan *plan = plan_to_write(r, made->inputs[0], feed);
    if (flow_failed(r->f))
        return (struct pig_rows){0};
    struct flow_step *step = flow_add(r->f, FLOW_STREAM, made->name, made->statement->at);
    step->plan = plan;
    step->command = command->command;
    step->feed = feed;
    step->dataset = result;
    return rows_of(r, made, step);
}
