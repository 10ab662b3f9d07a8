/* Makes a step of each stage, after those of its inputs. */
#include "flow/topology_in/topology_in.h"

#include "flow/language.h"
#include "flow/topology_in/reader.h"

static void publish(struct blueprint *p, const char *output, struct flow_step *step)
{
    *(struct flow_step **)map_add(&p->outputs, slice_of(output), sizeof(struct flow_step *)) = step;
}

static const char *stage_of(struct blueprint *p, const char *output)
{
    return binder_format(p->b, "%.*s", (int)strcspn(output, "."), output);
}

static struct flow_step *step_of(const struct blueprint *p, const char *output)
{
    struct flow_step **step = map_find(&p->outputs, slice_of(output));
    return step ? *step : NULL;
}

static const char *input_name(const struct station *s, size_t i)
{
    return json_string_value(json_array_get(json_object_get(s->options, "from"), i));
}

/* `output` is NULL for the main one. */
static void emit(struct blueprint *p, const struct station *s, const char *output,
                 struct plan *rows)
{
    const json_t *key = station_option(p, s, s->options, "key");
    for (size_t i = 0; !flow_failed(p->flow) && i < json_array_size(key); i++)
        rows = records_having(p, s, rows, json_string_value(json_array_get(key, i)));
    if (flow_failed(p->flow))
        return;
    struct flow_step *step = rows->kind == PLAN_SCAN ? flow_find(p->flow, rows->scan.table) : NULL;
    const char *name = output ? binder_format(p->b, "%s_%s", s->name, output) : s->name;
    if (!step || !spec_is(s->spec, "role", "source"))
        step = flow_query(p->flow, name, rows, s->at);
    trait_set(p->flow, &step->traits, "stage", s->name);
    publish(p, output ? binder_format(p->b, "%s.%s", s->name, output) : s->name, step);
}

/* Under the names of the records' fields, which a step's columns have unless two are alike. */
static struct plan *scan_input(struct blueprint *p, const struct station *s, const char *name)
{
    const struct flow_step *step = step_of(p, name);
    if (!step || step->kind == FLOW_BLACK_BOX) {
        refuse(p->b, s->at, "the fields of its input '%s' are not known", name);
        return NULL;
    }
    for (size_t i = 0; i < step->column_count; i++) {
        const char *field =
            step->plan ? step->plan->columns[i]->name : step->dataset->fields[i].name;
        if (strcmp(field, step->columns[i]->name) != 0)
            refuse(p->b, s->at, "the name of the field '%s' is empty or too like another", field);
    }
    return flow_scan(p->flow, step, s->at);
}

static bool are_alike(const struct plan *x, const struct plan *y)
{
    bool are = x->column_count == y->column_count;
    for (size_t i = 0; are && i < x->column_count; i++)
        are = x->columns[i]->type == y->columns[i]->type &&
              strcmp(x->columns[i]->name, y->columns[i]->name) == 0;
    return are;
}

/* NULL after refusing. */
static struct plan *scan_inputs(struct blueprint *p, const struct station *s)
{
    struct plan *all = NULL;
    for (size_t i = 0; !flow_failed(p->flow) && input_name(s, i); i++) {
        struct plan *rows = scan_input(p, s, input_name(s, i));
        if (rows && all && !are_alike(all, rows))
            refuse(p->b, s->at, "its inputs differ in their fields");
        else if (rows)
            all = all ? plan_set(p->b, PLAN_UNION, true, all, rows, s->at) : rows;
    }
    return flow_failed(p->flow) ? NULL : all;
}

static void read_file(struct blueprint *p, const struct station *s, struct plan *rows)
{
    if (rows)
        sink_write_file(p, s, rows);
    else
        emit(p, s, NULL, source_read_file(p, s));
}

static void read_postgres(struct blueprint *p, const struct station *s, struct plan *rows)
{
    station_check_url(p, s);
    if (rows)
        sink_write_postgres(p, s, rows);
    else
        emit(p, s, NULL, source_read_postgres(p, s));
}

static void read_filter(struct blueprint *p, const struct station *s, struct plan *rows)
{
    const char *text = json_string_value(station_option(p, s, s->options, "filter"));
    if (text)
        emit(p, s, NULL, plan_filter(p->b, rows, records_condition(p, s, rows, text)));
}

/* An output gets what meets its condition and none before it. */
static void read_route(struct blueprint *p, const struct station *s, struct plan *rows)
{
    const json_t *routes = json_object_get(s->options, "route");
    const json_t *outputs = json_object_get(s->options, "outputs");
    for (size_t i = 0; rows && i < json_array_size(outputs); i++, rows = scan_inputs(p, s)) {
        struct expr *all = NULL;
        for (size_t k = 0; k <= i && k < json_object_size(routes) && !flow_failed(p->flow); k++) {
            const char *name = json_string_value(json_array_get(outputs, k));
            const char *text = json_string_value(station_option(p, s, routes, name));
            struct expr *x = text ? records_condition(p, s, rows, text) : NULL;
            if (x && k < i)
                x = expr_template(p->b, "$1 IS NOT TRUE", EXPRS(x), NULL, s->at);
            all = expr_and(p->b, all, x);
        }
        emit(p, s, json_string_value(json_array_get(outputs, i)), plan_filter(p->b, rows, all));
    }
}

static void read_query(struct blueprint *p, const struct station *s, const char *output,
                       const json_t *text)
{
    struct plan *rows = text ? scan_inputs(p, s) : NULL;
    if (rows)
        emit(p, s, output, records_query(p, s, rows, input_name(s, 0), json_string_value(text)));
}

static void read_sql(struct blueprint *p, const struct station *s, struct plan *rows)
{
    (void)rows;
    const json_t *own = station_option(p, s, s->options, "sql");
    json_t *queries = json_object_get(own, "queries"), *text = NULL;
    const char *name = NULL;
    if (input_name(s, 1))
        refuse(p->b, s->at, "it has several inputs");
    read_query(p, s, NULL, station_option(p, s, own, "query"));
    json_object_foreach(queries, name, text)
        read_query(p, s, name, station_option(p, s, queries, name));
}

static const struct {
    const char *kind;
    /* `rows` are those of its inputs, and NULL for a source. */
    void (*read)(struct blueprint *p, const struct station *s, struct plan *rows);
    const char *why; /* it is a black box, if it has no `read` */
} readers[] = {
    {"file", read_file, NULL},
    {"postgres", read_postgres, NULL},
    {"filter", read_filter, NULL},
    {"route", read_route, NULL},
    {"sql", read_sql, NULL},
    {"run", NULL, "only its module knows what it does"},
    {"pipe", NULL, "its command is started for each batch, and its fields are not known"},
    {NULL, NULL, "a flow has nothing like it"},
};

static void add_black_box(struct blueprint *p, const struct station *s, size_t first_step)
{
    struct flow *f = p->flow;
    const char *why = binder_format(p->b, "%s", binder_error(p->b)->error.text);
    binder_recover(p->b);
    while (f->step_count > first_step)
        flow_remove(f, f->steps[f->step_count - 1]);
    struct flow_step *box = flow_add(f, FLOW_BLACK_BOX, s->name, s->at);
    box->what = binder_format(p->b, "the %s '%s' (%s)", spec_string(s->spec, "role"), s->name,
                              spec_string(s->spec, "kind"));
    box->why = why;
    box->dataset = spec_is(s->spec, "role", "sink") ? sink_target(p, s) : NULL;
    binder_recover(p->b);
    trait_set(f, &box->traits, "stage", s->name);
    for (size_t i = 0; input_name(s, i); i++) {
        const struct flow_step *input = step_of(p, input_name(s, i));
        input = input ? input : step_of(p, stage_of(p, input_name(s, i)));
        if (input)
            *APPEND(p->b, box->inputs, box->input_count) = input->name;
    }
    const json_t *outputs = json_object_get(s->options, "outputs");
    for (size_t i = 0; i < json_array_size(outputs); i++)
        publish(
            p, binder_format(p->b, "%s.%s", s->name, json_string_value(json_array_get(outputs, i))),
            box);
    publish(p, s->name, box);
}

static void read_stage(struct blueprint *p, const char *name)
{
    struct station s = blueprint_stage(p, name);
    size_t first_step = p->flow->step_count, i = 0;
    while (readers[i].kind && !spec_is(s.spec, "kind", readers[i].kind))
        i++;
    binder_mark(p->b, s.at);
    if (!readers[i].read)
        refuse(p->b, s.at, "%s", readers[i].why);
    else if (spec_is(s.options, "start_at", "latest"))
        refuse(p->b, s.at, "with 'start_at: latest', its records depend on when it starts");
    station_option(p, &s, s.options, "from");
    struct plan *rows = scan_inputs(p, &s);
    if (!flow_failed(p->flow) && readers[i].read)
        readers[i].read(p, &s, rows);
    if (flow_failed(p->flow))
        add_black_box(p, &s, first_step);
}

/* The depth is bounded by the number of stages. */
static void visit(struct blueprint *p, const char *name, struct map *seen)
{
    const json_t *options = json_object_get(json_object_get(p->topology.stages, name), "options");
    if (!options || map_find(seen, slice_of(name)))
        return;
    map_add(seen, slice_of(name), 1);
    const struct station s = {.options = options};
    for (size_t i = 0; input_name(&s, i); i++)
        visit(p, stage_of(p, input_name(&s, i)), seen);
    read_stage(p, name);
}

void topology_read(struct flow *f, const struct part *part)
{
    struct blueprint p;
    struct map seen = {0};
    const char *name = NULL;
    json_t *spec = NULL;
    if (blueprint_open(&p, f, part)) {
        json_object_foreach(p.topology.stages, name, spec)
            visit(&p, name, &seen);
    }
    if (flow_black_box(f, part))
        flow_forget_remarks(f, part);
    else
        flow_remark(f, part->base,
                    "the flow is the topology's first run: schedules, cursors and retries stay "
                    "behind, and a value that would make a dead letter fails the run");
    map_free(&seen);
    blueprint_close(&p);
}
