/* The reference, each translation in turn, and the report. */
#include "flow/run/check/checker.h"

#include "flow/compose/connector.h"
#include "flow/optimize/optimize.h"
#include "flow/rewrite/rewrite.h"

static void add_error(struct buf *out, const char *verdict, const struct flow *f)
{
    const struct sql_error *err = binder_error(f->binder);
    const char *place = flow_place(f, err->at);
    check_say(out, "%s: %s%s%s", verdict, place, *place ? ": " : "", err->error.text);
}

/* Frees the verdict. */
static void report(struct checker *c, const char *what, const char *how, struct buf *verdict)
{
    (void)fprintf(c->request->report, "%-16s %s%s%s\n", what, how, *how ? ": " : "",
                  buf_string(verdict));
    (void)fflush(c->request->report); /* whoever owns it checks it */
    buf_free(verdict);
}

/* Translations */

static unsigned blurs_allowed(const struct language *language, bool is_plain_sqlite)
{
    bool divides_alike = language == &xlm_language || language == &postgres_language;
    return BLUR_DOUBLE | BLUR_SINGLE | (divides_alike ? 0 : BLUR_DIVISION) |
           (is_plain_sqlite ? BLUR_NUMERIC : 0);
}

/* If the real engine is to run the text too, it is no fault that it is beyond our own reader. */
static void try_round_trip(struct checker *c, const struct translation *t, const char *what,
                           bool has_engine)
{
    struct rehearsal rehearsal = {0};
    struct check_trial trial = {c, t, &rehearsal, .allowed = blurs_allowed(t->language, false)};
    struct error err;
    struct flow *back = flow_new(t->flow->dictionary, &err);
    for (size_t i = 0; back && i < c->input_count; i++) {
        struct dataset *table = dataset_copy(back, t->inputs[i]);
        table->path = NULL;
        if (table->kind == DATASET_TABLE && table->field_count > 0)
            flow_declare(back, table);
    }
    bool is_read = back && flow_read_part(back, flow_take_part(back, "the translation", t->language,
                                                               slice_of(t->text)));
    const struct flow_step *box = is_read && has_engine ? flow_black_box(back, NULL) : NULL;
    bool ok = box != NULL;
    if (!back)
        check_say(&trial.why, "FAILS: %s", err.text);
    else if (box)
        check_say(&trial.why, "not tried, as etlctl cannot read it: %s", box->why);
    else if (!is_read || !check_rehearse(c, t, back, trial.rehearsal))
        add_error(&trial.why, "FAILS", back);
    else
        ok = check_agrees(&trial);
    c->failures += !ok;
    report(c, what, "read back and run by etlctl", &trial.why);
    runner_free(&trial.rehearsal->runner);
    flow_free(back);
}

static void try_verbatim(struct checker *c, const struct translation *t, const char *what)
{
    bool is_sqlite = t->language == &sqlite_language;
    struct stage *stage = is_sqlite ? &c->sqlite : &c->postgres;
    struct check_trial trial = {
        c, t, .rows = binder_new(t->flow->binder, c->expected.count + 1, sizeof(struct dataset *)),
        .allowed = blurs_allowed(t->language, is_sqlite)};
    struct error err;
    bool ran = (stage->db || (stage->db = flow_db_private(SQL_SQLITE, &err))) &&
               check_run_verbatim(c, stage, t, trial.rows, &err);
    if (!ran)
        check_say(&trial.why, "FAILS: %s", err.text);
    c->failures += !ran || !check_agrees(&trial);
    report(c, what, is_sqlite ? "run as it is on SQLite" : "run as it is on PostgreSQL",
           &trial.why);
}

static bool is_twin(const struct flow_step *x, const struct flow_step *s)
{
    return x && x->kind == s->kind &&
           (s->dataset->kind == DATASET_CONSOLE ? x->dataset->kind == DATASET_CONSOLE
                                                : dataset_same(x->dataset, s->dataset));
}

/* What `f` has for a step of the reference; or that step, if the optimizer has left none. */
static const struct flow_step *twin_in(const struct flow *f, const struct flow_step *s)
{
    const struct flow_step *twin = flow_find(f, s->name);
    for (size_t i = 0; !is_twin(twin, s) && i < f->step_count; i++)
        twin = f->steps[i];
    return is_twin(twin, s) ? twin : s;
}

/* Settles the datasets of `f` as the language has them, unless it is to run as it is. */
static struct translation locate_datasets(const struct checker *c, struct flow *f,
                                          const struct language *language, bool settles)
{
    size_t count = c->input_count + c->expected.count;
    const struct flow_step **twins = binder_new(f->binder, count + 1, sizeof(struct flow_step *));
    for (size_t i = 0; i < count; i++)
        twins[i] = twin_in(f, i < c->input_count ? c->inputs[i].step
                                                 : c->expected.list[i - c->input_count].step);
    if (settles)
        flow_settle(f, language);
    struct translation t = {f, language, NULL,
                            binder_new(f->binder, c->input_count + 1, sizeof(struct dataset *)),
                            binder_new(f->binder, c->expected.count + 1, sizeof(struct dataset *))};
    for (size_t i = 0; i < c->input_count; i++)
        t.inputs[i] = dataset_copy(f, twins[i]->dataset);
    for (size_t i = 0; i < c->expected.count; i++)
        t.outputs[i] = dataset_copy(f, twins[c->input_count + i]->dataset);
    return t;
}

/* `text` has that of the nesting before, and gets this one's. Gives false if it is refused. */
static bool try_translation(struct checker *c, const struct language *language,
                            enum nesting nesting, const char *what, struct buf *text)
{
    struct flow *f = c->request->read(c->request->context);
    if (!f) {
        c->failures++;
        return false;
    }
    struct translation t = locate_datasets(c, f, language, true);
    struct buf before = *text, verdict = {0};
    *text = (struct buf){0};
    bool ok = flow_convert(f, language, nesting, text);
    t.text = buf_string(text);
    if (!ok) {
        c->failures += !c->request->forgives_refusals;
        add_error(&verdict, "refused", f);
        report(c, what, "", &verdict);
    } else if (before.size > 0 && slice_equal(buf_slice(&before), buf_slice(text))) {
        buf_add(&verdict, SLICE_LITERAL("the same text as above"));
        report(c, what, "", &verdict);
    } else {
        bool has_engine =
            language == &sqlite_language || (language == &postgres_language && c->postgres.db);
        try_round_trip(c, &t, what, has_engine);
        if (has_engine)
            try_verbatim(c, &t, what);
    }
    buf_free(&before);
    flow_free(f);
    return ok;
}

static void try_language(struct checker *c, const struct language *language)
{
    static const char *const nestings[] = {
        [NESTING_FULL] = " full", [NESTING_STAGED] = " staged", [NESTING_NONE] = " none"};
    bool is_sql = language == &postgres_language || language == &sqlite_language, goes_on = true;
    struct buf text = {0};
    for (size_t i = 0; goes_on && i < (is_sql ? COUNT_OF(nestings) : 1); i++) {
        const char *what =
            binder_format(c->flow->binder, "%s%s", language->name, is_sql ? nestings[i] : "");
        goes_on = try_translation(c, language, (enum nesting)i, what, &text);
    }
    buf_free(&text);
}

/* The reference */

static void report_reference(struct checker *c, const char *how)
{
    size_t outputs = 0, rows = 0;
    for (const struct output *o = c->expected.list; o < c->expected.list + c->expected.count; o++) {
        outputs += !o->is_dropped;
        rows += o->is_dropped ? 0 : o->rows->row_count;
        if (o->ties.pool && o->ties.pool->row_count > 0)
            flow_remark(c->flow, o->step->at,
                        "in %s, a LIMIT cuts among rows that %s, so any of those will do",
                        check_title(c->flow, o),
                        o->ties.is_sorted ? "sort alike" : "have no order");
    }
    if (rows == 0)
        flow_remark(c->flow, 0, "the flow writes no rows on this input, so the check shows little");
    struct buf verdict = {0};
    buf_format(&verdict, "%zu row%s in %zu output%s", rows, rows == 1 ? "" : "s", outputs,
               outputs == 1 ? "" : "s");
    report(c, "reference", how, &verdict);
}

/* The server's rows become the expected ones, and ours are held against them. */
static void defer_to_server(struct checker *c, const struct translation *own, struct dataset **rows)
{
    for (size_t i = 0; i < c->expected.count; i++) {
        struct dataset *ours = c->expected.list[i].rows;
        c->expected.list[i].rows = rows[i];
        rows[i] = ours;
    }
    report_reference(c, "the files as they are, on PostgreSQL");
    struct check_trial trial = {c, own, .rows = rows,
                                .allowed = blurs_allowed(own->language, false)};
    if (flow_failed(c->flow))
        add_error(&trial.why, "FAILS", c->flow);
    c->failures += flow_failed(c->flow) || !check_agrees(&trial);
    binder_recover(c->flow->binder);
    report(c, "flow", "run by etlctl", &trial.why);
}

static bool ask_server(struct checker *c, const struct translation *own, struct dataset **rows)
{
    struct error err;
    bool ok = check_run_verbatim(c, &c->postgres, own, rows, &err);
    for (size_t i = 0; ok && i < c->expected.count; i++)
        ok = rows[i] || c->expected.list[i].is_dropped ||
             error_set(&err, "PostgreSQL gives fewer results than the flow");
    if (!ok)
        refuse(c->flow->binder, 0, "%s", err.text);
    return ok;
}

/* Whether a part is fed by a store that it does not name, as when their schemas match. */
static bool is_rewired(const struct checker *c)
{
    bool is = c->request->is_rewired;
    for (size_t i = 0; !is && i < c->flow->step_count; i++) {
        const struct flow_step *s = c->flow->steps[i];
        is =
            trait(&s->traits, TRAIT_CONNECTOR) &&
            (s->kind != FLOW_READ || !s->part || !strcasestr(s->part->text.data, s->dataset->name));
    }
    return is;
}

static bool run_reference(struct checker *c)
{
    struct flow *f = c->flow;
    struct translation own = locate_datasets(c, f, &postgres_language, false);
    struct dataset **rows = binder_new(f->binder, c->expected.count + 1, sizeof(struct dataset *));
    bool is_verbatim = check_is_verbatim(c) && !is_rewired(c);
    if (is_verbatim && !ask_server(c, &own, rows))
        return false;
    struct rehearsal r;
    check_plan_doubts(c);
    if (check_rehearse(c, &own, f, &r)) {
        for (struct output *o = c->expected.list; o < c->expected.list + c->expected.count; o++) {
            const struct output *got = r.outputs.list;
            while (got->step != o->step)
                got++;
            o->written = got->written;
            o->rows = got->rows;
        }
        check_settle_doubts(c, &r.outputs);
    }
    runner_free(&r.runner);
    if (is_verbatim)
        defer_to_server(c, &own, rows);
    else if (!flow_failed(f))
        report_reference(c, "the flow, run by etlctl");
    return !flow_failed(f);
}

/* The flow once it is optimized, or has engines */

/* Whether it is a store between two parts, which the user has not asked to keep. */
static bool may_be_dropped(const struct flow *f, const struct output *o)
{
    bool may = false;
    for (size_t i = 0; i < f->step_count; i++) {
        const struct flow_step *s = f->steps[i];
        if (s->kind != FLOW_READ || !trait(&s->traits, TRAIT_CONNECTOR) ||
            !dataset_same(s->dataset, o->dataset))
            continue;
        if (trait(&s->traits, TRAIT_CONNECTOR_GIVEN))
            return false;
        may = true;
    }
    return may;
}

static void try_changed(struct checker *c, struct flow *f)
{
    flow_prune(f);
    for (size_t i = 0; i < f->remark_count; i++)
        flow_remark(c->flow, f->remarks[i].at, "%s", f->remarks[i].text);
    struct outputs left = check_list_outputs(f);
    for (struct output *o = c->expected.list; o < c->expected.list + c->expected.count; o++) {
        const struct output *twin = check_find_output(&left, o->dataset, SIZE_MAX);
        if (!twin || twin->is_dropped)
            o->is_dropped |= may_be_dropped(c->flow, o);
        else
            o->is_partial = trait(&twin->step->traits, TRAIT_PARTIAL) != NULL;
    }
    struct translation t = locate_datasets(c, f, &xlm_language, false);
    struct rehearsal rehearsal;
    struct check_trial trial = {c, &t, &rehearsal, .allowed = blurs_allowed(t.language, false)};
    bool ran = check_rehearse(c, &t, f, &rehearsal);
    if (!ran)
        add_error(&trial.why, "FAILS", f);
    c->failures += !ran || !check_agrees(&trial);
    report(c, c->request->change, "run by etlctl", &trial.why);
    runner_free(&rehearsal.runner);
}

size_t flow_check(struct flow *f, const struct check_request *request)
{
    struct flow_db *db = request->db;
    struct checker c = {.request = request,
                        .flow = f,
                        .postgres.db = db && db->dialect == SQL_POSTGRES ? db : NULL};
    if (!flow_refuse_black_boxes(f, "be run"))
        return 0;
    flow_prune(f);
    c.expected = check_list_outputs(f);
    struct error err;
    if (!(c.work = flow_db_private(SQL_HOSTED, &err)))
        refuse(f->binder, 0, "%s", err.text);
    bool ok = !flow_failed(f) && check_load_inputs(&c) && run_reference(&c);
    if (ok && request->changed)
        try_changed(&c, request->changed);
    for (const struct language *const *language = request->via; ok && *language; language++)
        try_language(&c, *language);
    flow_db_close(c.sqlite.db);
    flow_db_close(c.work);
    return c.failures;
}
