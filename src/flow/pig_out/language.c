/* Writes a flow as a script in Pig Latin, step by step. */
#include "flow/language.h"
#include "flow/pig_in/pig_in.h"
#include "flow/pig_out/writer.h"

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

static bool is_word(const char *text)
{
    return *text && !text[strspn(text, WORD)] && !strstr(text, "--");
}

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

/* They hold for the whole script, and the steps that carry them may not stay. */
static void write_settings(struct pig_writer *w)
{
    for (size_t i = 0; i < w->flow->step_count; i++) {
        w->step = w->flow->steps[i];
        const struct traits *all = &w->step->traits;
        for (const struct trait *t = all->list; t < all->list + all->count; t++) {
            if (strncmp(t->name, PIG_SET_TRAIT, strlen(PIG_SET_TRAIT)) != 0)
                continue;
            const char *key = t->name + strlen(PIG_SET_TRAIT);
            if (!is_word(key))
                refuse(w->binder, w->step->at, "'%s' is no name for a setting of Pig's", key);
            w->has_zone |= strcmp(key, "pig.datetime.default.tz") == 0;
            pig_say(w, "set",
                    TEXTS(key, is_number(t->value) ? t->value : pig_string(w, slice_of(t->value))));
        }
    }
}

static const struct plan *main_operator(const struct plan *plan)
{
    while (plan->kind == PLAN_PROJECT || plan->kind == PLAN_FILTER || plan->kind == PLAN_LIMIT)
        plan = plan->left;
    return plan;
}

const char *pig_hints(struct pig_writer *w, const struct plan *plan)
{
    const char *method = trait(&w->step->traits, "using"),
               *parallel = trait(&w->step->traits, "parallel");
    if (plan != main_operator(w->step->plan))
        return "";
    /* The others count on an order or a loader that only the original script may have had. */
    bool is_safe = method && plan->kind == PLAN_JOIN && plan->condition &&
                   (strcmp(method, "skewed") == 0 || strcmp(method, "hash") == 0 ||
                    (strcmp(method, "bloom") == 0 && plan->join != JOIN_FULL) ||
                    (strcmp(method, "replicated") == 0 && plan->join <= JOIN_LEFT));
    if (method && !is_safe)
        flow_remark(w->flow, w->step->at, "USING '%s' is left out, which changes only the speed",
                    method);
    return binder_format(
        w->binder, "%s%s", is_safe ? binder_format(w->binder, " USING '%s'", method) : "",
        parallel && is_number(parallel) ? binder_format(w->binder, " PARALLEL %s", parallel) : "");
}

static bool note_used(void *context, const struct plan *plan)
{
    struct pig_writer *w = context;
    const struct flow_step *s =
        plan->kind == PLAN_SCAN ? flow_find(w->flow, plan->scan.table) : NULL;
    for (size_t i = 0; s && i < plan->scan.field_count; i++)
        map_add(&w->used, ADDRESS_KEY(s->columns[flow_column(s, plan->scan.fields[i].path)]), 1);
    return true;
}

/* A step that only picks or renames fields keeps its statement, as its author wrote it. */
static struct pig_rows query(struct pig_writer *w, const struct flow_step *s, const char *alias)
{
    struct pig_rows rows = pig_plan(w, s->plan, alias);
    bool is_named = rows.alias == alias, has_work = rows.block != NULL;
    for (size_t i = 0; i < rows.count; i++)
        has_work |= rows.terms[i].field == NO_FIELD;
    bool picks = !is_named && s->plan->kind == PLAN_PROJECT && rows.count > 0;
    if (has_work || (s->kind == FLOW_WRITE ? strchr(rows.terms[0].text, ':') != NULL : picks))
        pig_generate(w, &rows, is_named ? NULL : alias);
    rows.stem = alias;
    return rows;
}

static void write_step(struct pig_writer *w, const struct flow_step *s, const char *alias)
{
    struct pig_rows *rows = map_add(&w->steps, ADDRESS_KEY(s), sizeof *rows);
    w->step = s;
    binder_mark(w->binder, s->at);
    if (s->kind == FLOW_READ)
        *rows = s->dataset->kind == DATASET_ROWS ? pig_listed(w, s->dataset, alias)
                                                 : pig_load(w, s, alias);
    else if (s->kind == FLOW_QUERY || (s->plan && trait(&s->traits, "scalar")))
        *rows = query(w, s, alias);
    else if (s->kind == FLOW_STREAM)
        *rows = pig_stream(w, s, alias);
    else if (s->kind == FLOW_WRITE)
        pig_store(w, s, alias);
}

/* A step of several lines stands between blank ones. */
static void add_paragraph(struct pig_writer *w, struct buf *script, bool *was_long)
{
    const char *text = buf_string(&w->text), *end = strchr(text, '\n');
    bool is_long = end && end[1];
    if (!end)
        return;
    if (script->size > 0 && (is_long || *was_long))
        buf_add_byte(script, '\n');
    buf_add(script, buf_slice(&w->text));
    *was_long = is_long;
    w->text.size = 0;
}

static void write_steps(struct pig_writer *w, struct buf *script)
{
    struct flow *f = w->flow;
    const char **aliases = binder_new(w->binder, f->step_count + 1, sizeof *aliases);
    for (size_t i = 0; i < f->step_count; i++) {
        aliases[i] = pig_claim(w, &w->aliases, f->steps[i]->name);
        if (f->steps[i]->plan)
            plan_walk(f->steps[i]->plan, note_used, w);
    }
    bool was_long = script->size > 0;
    for (size_t i = 0; i < f->step_count && !flow_failed(f); i++) {
        write_step(w, f->steps[i], aliases[i]);
        add_paragraph(w, script, &was_long);
    }
}

static void translate(struct flow *f, struct buf *out)
{
    struct pig_writer w = {.flow = f, .binder = f->binder};
    write_settings(&w);
    struct buf script = w.text;
    w.text = (struct buf){0};
    bool has_settings = script.size > 0;
    pig_prepare(f);
    if (!flow_failed(f))
        write_steps(&w, &script);
    if (w.has_any_file)
        pig_say(&w, "default", TEXTS("ANY_FILE", "'file:///etc/hosts'"));
    if (w.has_moments && !w.has_zone)
        pig_say(&w, "set", TEXTS("pig.datetime.default.tz", "'UTC'"));
    if (w.text.size > 0)
        buf_format(out, "%s%s", buf_string(&w.text), has_settings ? "" : "\n");
    buf_add(out, buf_slice(&script));
    buf_free(&script);
    buf_free(&w.text);
    map_free(&w.aliases);
    map_free(&w.steps);
    map_free(&w.used);
}

/* The one script that all steps are from, or NULL. */
static const struct part *only_script(const struct flow *f)
{
    const struct part *part = f->step_count > 0 ? f->steps[0]->part : NULL;
    for (size_t i = 0; i < f->step_count; i++)
        if (f->steps[i]->part != part)
            return NULL;
    return part && part->language == &pig_language ? part : NULL;
}

static void write_flow(struct flow *f, enum nesting nesting, struct buf *out)
{
    (void)nesting;
    const struct part *script = only_script(f);
    size_t start = out->size, remark_count = f->remark_count;
    translate(f, out);
    if (!flow_failed(f) || !script)
        return;
    const char *why = binder_format(f->binder, "%s", binder_error(f->binder)->error.text);
    size_t at = binder_error(f->binder)->at;
    binder_recover(f->binder);
    out->size = start;
    f->remark_count = remark_count;
    flow_remark(f, at, "%s is kept as it is, since it cannot be written anew: %s", script->path,
                why);
    buf_add(out, script->text);
}

const struct language pig_language = {
    .name = "pig",
    .title = "Pig Latin",
    .extension = ".pig",
    .read = pig_read,
    .settle = pig_settle,
    .write = write_flow,
    .joins = true,
};
