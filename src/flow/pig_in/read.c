/* Reads a script, statement by statement, and keeps track of its names. */
#include "flow/pig_in/pig_in.h"

#include "base/text.h"
#include "flow/pig_in/reader.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    MOST_WORK = 1000000
};

void pig_decline(struct pig_reader *r, const char *what, const char *why, ...)
{
    char text[sizeof(struct error)];
    va_list args;
    va_start(args, why);
    (void)vsnprintf(text, sizeof text, why, args);
    va_end(args);
    if (!flow_failed(r->f))
        r->box = what;
    decline(r->b, r->at, "%s", text);
}

bool pig_spend(struct pig_reader *r, size_t work)
{
    r->work += work;
    if (r->work > MOST_WORK && !flow_failed(r->f))
        refuse(r->b, r->at, "the script is too large, counting each use of a macro; split it");
    return !flow_failed(r->f);
}

/* Names */

const char *pig_builtin_name(const char *name)
{
    static const char package[] = "org.apache.pig.builtin.";
    return strncmp(name, package, strlen(package)) == 0 ? name + strlen(package) : name;
}

static const struct pig_name *find(const struct pig_reader *r, const char *name, bool is_alias)
{
    const struct pig_name *n = r->names;
    while (n && ((n->relation != NULL) != is_alias || strcmp(n->name, name) != 0))
        n = n->before;
    return n;
}

const struct pig_statement *pig_definition(const struct pig_reader *r, const char *name)
{
    const struct pig_name *n = find(r, name, false);
    return n ? n->definition : NULL;
}

struct pig_relation *pig_find_alias(const struct pig_reader *r, const char *name)
{
    const struct pig_name *n = find(r, name, true);
    return n ? n->relation : NULL;
}

static void add_name(struct pig_reader *r, struct pig_name name)
{
    name.before = r->names;
    r->names = memcpy(binder_new(r->b, 1, sizeof name), &name, sizeof name);
    pig_spend(r, MOST_WORK / MOST_STEPS / 2);
}

static struct pig_relation *need_alias(struct pig_reader *r, const char *name, size_t at)
{
    struct pig_relation *found = strcmp(name, "@") == 0 ? r->latest : pig_find_alias(r, name);
    if (found)
        return found;
    struct suggestion near = {.word = name};
    for (const struct pig_name *n = r->names; n && !flow_failed(r->f); n = n->before)
        if (n->relation)
            text_suggest(&near, n->name);
    refuse(r->b, at, "there is no alias %s%s", name,
           near.best ? binder_format(r->b, "; did you mean %s?", near.best) : "");
    return binder_new(r->b, 1, sizeof *found);
}

/* Black boxes */

/* Makes a step of what has been declined, and gives a relation that stands for its result. */
static struct pig_relation *box_up(struct pig_reader *r, const struct pig_statement *s,
                                   struct pig_relation *const *inputs)
{
    struct pig_relation *made = binder_new(r->b, 1, sizeof *made);
    *made = (struct pig_relation){.name = s->alias ? s->alias : "statement", .is_boxed = true};
    const struct sql_error *problem = binder_error(r->b);
    if (!problem || !problem->is_beyond || !r->box)
        return made;
    const char *why = binder_format(r->b, "%s", problem->error.text);
    size_t at = problem->at;
    binder_recover(r->b);
    made->step = flow_add(r->f, FLOW_BLACK_BOX, made->name, at);
    made->step->what = r->box;
    made->step->why = why;
    r->box = NULL;
    if (s->verb == PIG_STORE && s->text) {
        made->step->dataset = dataset_new(r->f, DATASET_FILE, s->text);
        made->step->dataset->path = s->text;
        made->step->dataset->style = "pig";
    }
    for (size_t i = 0; inputs && i < s->input_count; i++) {
        const struct pig_relation *input = inputs[i];
        while (input && !input->step && input->delays > 0)
            input = input->inputs[0];
        if (input && input->step)
            *APPEND(r->b, made->step->inputs, made->step->input_count) = input->step->name;
    }
    return made;
}

void pig_decline_after(struct pig_reader *r, const struct pig_relation *relation)
{
    if (relation->is_boxed)
        pig_decline(r, binder_format(r->b, "the use of %s", relation->name), "that is a black box");
}

/* Statements */

static struct pig_relation *run_operator(struct pig_reader *r, const struct pig_statement *s);

static struct pig_relation **run_inputs(struct pig_reader *r, const struct pig_statement *s)
{
    struct pig_relation **inputs =
        binder_new(r->b, s->input_count + 1, sizeof(struct pig_relation *));
    for (size_t i = 0; i < s->input_count; i++) {
        const struct pig_input *input = &s->inputs[i];
        inputs[i] =
            input->inner ? run_operator(r, input->inner) : need_alias(r, input->alias, input->at);
    }
    binder_mark(r->b, r->at = s->at);
    for (size_t i = 0; i < s->input_count; i++)
        pig_decline_after(r, inputs[i]);
    return inputs;
}

static struct pig_relation *relate(struct pig_reader *r, const struct pig_statement *s,
                                   struct pig_relation **inputs)
{
    if (s->verb == PIG_FOREIGN) {
        r->has_imports |= strcmp(s->text, "IMPORT") == 0;
        pig_decline(r, s->text, "no other language has its like; write it another way");
    }
    struct pig_relation *made = flow_failed(r->f) ? NULL : pig_relate(r, s, inputs);
    return made && !flow_failed(r->f) ? made : box_up(r, s, inputs);
}

static struct pig_relation *run_operator(struct pig_reader *r, const struct pig_statement *s)
{
    return relate(r, s, run_inputs(r, s));
}

static void give_alias(struct pig_reader *r, const char *alias, struct pig_relation *relation)
{
    r->latest = relation;
    if (alias)
        add_name(r, (struct pig_name){.name = alias, .relation = relation});
}

static void run_split(struct pig_reader *r, const struct pig_statement *s)
{
    struct pig_relation **inputs = run_inputs(r, s);
    for (size_t i = 0; i < s->block_count; i++) {
        pig_decline_after(r, inputs[0]);
        give_alias(r, s->block[i]->alias, relate(r, s->block[i], inputs));
    }
}

static void run_statements(struct pig_reader *r, struct pig_parser p);

static void run_macro(struct pig_reader *r, const struct pig_statement *use)
{
    const struct pig_statement *macro = pig_definition(r, use->text);
    const struct pig_name *outer = r->names;
    if (!macro && r->has_imports)
        pig_decline(r, binder_format(r->b, "the macro %s", use->text), "it is in another file");
    if (!macro || macro->verb != PIG_MACRO) {
        refuse(r->b, use->at, "%s is neither an operator nor a macro", use->text);
    } else if (binder_descend(r->b)) {
        run_statements(r, pig_expand_macro(r, macro, use));
        binder_ascend(r->b);
    }
    struct pig_relation *box = flow_failed(r->f) ? box_up(r, use, NULL) : NULL;
    /* Pig hides the macro's own aliases, save those named as its arguments and results are. */
    struct pig_reader after = *r;
    r->names = outer;
    for (size_t i = 0; i < use->words.count && !flow_failed(r->f); i++)
        if (pig_find_alias(&after, use->words.list[i]) != pig_find_alias(r, use->words.list[i]))
            give_alias(r, use->words.list[i], pig_find_alias(&after, use->words.list[i]));
    for (size_t i = 0; i < use->results.count; i++)
        give_alias(r, use->results.list[i],
                   box ? box : need_alias(&after, use->results.list[i], use->at));
}

static void run_statement(struct pig_reader *r, const struct pig_statement *s)
{
    struct pig_relation **inputs = NULL;
    r->at = s->at;
    switch (s->verb) {
    case PIG_STORE:
    case PIG_DUMP:
        inputs = run_inputs(r, s);
        if (!flow_failed(r->f))
            pig_run_store(r, s, inputs[0]);
        break;
    case PIG_SPLIT:
        run_split(r, s);
        break;
    case PIG_DEFINE:
    case PIG_MACRO:
        add_name(r, (struct pig_name){.name = s->text, .definition = s});
        break;
    case PIG_EXPAND:
        run_macro(r, s);
        break;
    case PIG_GRUNT:
        pig_command(r, s);
        break;
    default:
        give_alias(r, s->alias, run_operator(r, s));
    }
    if (flow_failed(r->f))
        box_up(r, s, inputs);
}

static void run_statements(struct pig_reader *r, struct pig_parser p)
{
    for (const struct pig_statement *s; (s = pig_parse_statement(&p));)
        run_statement(r, s);
}

static bool has_needs(const struct pig_reader *r)
{
    for (size_t i = 0; i < r->origin_count; i++)
        if (r->origins[i]->is_untyped || r->origins[i]->needs_order)
            return true;
    return false;
}

static bool has_effect(const struct flow *f, size_t first)
{
    for (size_t i = first; i < f->step_count; i++)
        if (f->steps[i]->kind == FLOW_WRITE || f->steps[i]->kind == FLOW_DROP ||
            f->steps[i]->kind == FLOW_BLACK_BOX)
            return true;
    return false;
}

/* A SET holds for the whole script, even after its last STORE. */
static void run_script(struct pig_reader *r, struct pig_parser p)
{
    size_t first = r->f->step_count;
    run_statements(r, p);
    if (r->f->step_count > first)
        pig_keep_settings(r, r->f->steps[r->f->step_count - 1]);
    if (!flow_failed(r->f) && !has_effect(r->f, first))
        flow_remark(r->f, 0, "%s has no STORE and no DUMP, so it gives nothing", r->part->path);
}

void pig_read(struct flow *f, const struct part *part)
{
    struct pig_reader r = {.f = f, .b = f->binder, .part = part};
    for (size_t i = 0; i < f->parameters.count; i++)
        trait_set(f, &r.parameters, f->parameters.list[i].name, f->parameters.list[i].value);
    struct pig_text text = pig_preprocess(f, part, part->text, &r.parameters);
    struct pig_parser p = pig_tokenize(r.b, &text);
    if (flow_failed(f)) {
        r.box = "the parameter";
        box_up(&r, &(struct pig_statement){.alias = "script"}, NULL);
        return;
    }
    size_t steps_before = f->step_count;
    struct pig_reader survey = r;
    survey.is_survey = true;
    run_script(&survey, p);
    if (flow_failed(f) || flow_black_box(f, part) || !has_needs(&survey))
        return;
    while (f->step_count > steps_before)
        flow_remove(f, f->steps[f->step_count - 1]);
    r.origins = survey.origins;
    r.origin_count = survey.origin_count;
    run_script(&r, p);
}
