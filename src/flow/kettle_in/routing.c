/* Steps that pass rows on as they are: all of them, or each to the step where it belongs. */
#include "flow/kettle_in/steps.h"

#include <strings.h>

static const struct ktr_outlet *read_dummy(struct ktr *r, struct ktr_rows *rows)
{
    (void)r, (void)rows;
    return NULL;
}

static const struct ktr_outlet *read_log(struct ktr *r, struct ktr_rows *rows)
{
    (void)rows;
    ktr_ignore(r->xml, "loglevel displayHeader limitRows limitRowsNumber logmessage fields");
    ktr_remark(r, "passes its rows on, and writes no log");
    return NULL;
}

static bool leads_to(const struct ktr_hop *hop, const char *name)
{
    return strcasecmp(hop->to->name, name) == 0;
}

static void need_hop_to(struct ktr *r, const char *name)
{
    for (size_t i = 0; i < r->node->output_count; i++)
        if (leads_to(r->node->outputs[i], name))
            return;
    if (*name)
        ktr_refuse(r, "sends rows to '%s', but has no hop to it that is enabled", name);
}

static const struct ktr_outlet *read_filter(struct ktr *r, struct ktr_rows *rows)
{
    const struct xml *condition = xml_child(xml_child(r->xml, "compare"), "condition");
    const char *if_true = ktr_text(r->xml, "send_true_to"),
               *if_false = ktr_text(r->xml, "send_false_to");
    ktr_ignore(condition, "operator");
    if (!condition)
        ktr_refuse(r, "has no condition");
    if ((!*if_true && !*if_false) || r->node->output_count == 0) {
        *rows = ktr_input(r, NULL);
        ktr_keep(r, rows, condition, true);
        return NULL;
    }
    need_hop_to(r, if_true);
    need_hop_to(r, if_false);
    const struct ktr_outlet *input = ktr_shared_input(r);
    for (size_t i = 0; i < r->node->output_count && !ktr_stopped(r); i++) {
        struct ktr_hop *hop = r->node->outputs[i];
        bool takes_true = leads_to(hop, if_true), takes_false = leads_to(hop, if_false);
        if (takes_true == takes_false) {
            hop->outlet = takes_true ? input : NULL;
            continue;
        }
        struct ktr_rows part = ktr_open(r, input);
        ktr_keep(r, &part, condition, takes_true);
        hop->outlet =
            takes_true ? ktr_publish(r, r->node->name, &part) : ktr_publish_part(r, "false", &part);
    }
    return NULL;
}

/* The conditions of a SwitchCase, for the rows that go along one hop. */
struct branch {
    struct ktr *r;
    const struct ktr_hop *hop;
    struct ktr_field key;
    struct ktr_format format;
    bool uses_contains;
    struct expr *ours, *any; /* a value matches a case of the hop; any case. NULL for none */
    bool takes_null, null_is_taken;
};

static void add_case(struct branch *s, const struct xml *x)
{
    struct ktr *r = s->r;
    const char *target = ktr_text(x, "target_step");
    need_hop_to(r, target);
    bool is_ours = leads_to(s->hop, target);
    struct expr *value = ktr_constant(r, ktr_text(x, "value"), &s->format);
    if (value_is_null(value->constant)) {
        s->null_is_taken = true;
        s->takes_null |= is_ours;
        return;
    }
    struct expr *matches =
        KTR_SQL(r, s->uses_contains ? "strpos($1, $2) > 0" : "$1 = $2", s->key.value, value);
    if (is_ours) {
        /* Text may contain the values of several cases, and the first of them counts. */
        struct expr *first = s->uses_contains && s->any
                                 ? KTR_SQL(r, "$1 AND NOT $2", matches, s->any)
                                 : expr_copy(r->b, matches, r->at);
        s->ours = ktr_connect(r, EXPR_OR, s->ours, first);
    }
    s->any = ktr_connect(r, EXPR_OR, s->any, matches);
}

/* NULL if no row goes along the hop. */
static struct expr *branch_condition(struct ktr *r, const struct ktr_rows *rows,
                                     const struct ktr_hop *hop)
{
    static const struct ktr_format_names names = {
        "case_value_type", "case_value_format", "case_value_decimal", .group = "case_value_group"};
    struct branch s = {.r = r,
                       .hop = hop,
                       .key = *ktr_find(r, rows, ktr_text(r->xml, "fieldname")),
                       .format = ktr_format(r, r->xml, &names),
                       .uses_contains = ktr_flag(r->xml, "use_contains")};
    if (s.format.type == TYPE_ANY)
        s.format.type = ktr_kind(s.key.value->type);
    if (s.uses_contains && s.format.type != TYPE_TEXT)
        ktr_refuse(r, "can look for what is contained only in a String");
    ktr_retype(r, &s.key, s.format.type);
    XML_EACH(x, xml_child(r->xml, "cases"), "case")
        if (!ktr_stopped(r))
            add_case(&s, x);

    struct expr *filled = ktr_filled(r, &s.key);
    if (leads_to(hop, ktr_text(r->xml, "default_target_step"))) {
        s.ours =
            ktr_connect(r, EXPR_OR, s.ours,
                        s.any ? KTR_SQL(r, s.key.never_empty ? "NOT $1" : "NOT $1 AND $2 <> ''",
                                        s.any, s.key.value)
                              : KTR_SQL(r, "$1 IS NOT NULL", filled));
        s.takes_null |= !s.null_is_taken;
    }
    return s.takes_null ? ktr_connect(r, EXPR_OR, s.ours, KTR_SQL(r, "$1 IS NULL", filled))
                        : s.ours;
}

static const struct ktr_outlet *read_switch(struct ktr *r, struct ktr_rows *unused)
{
    (void)unused;
    if (r->node->output_count == 0)
        ktr_refuse(r, "has no hop to send rows along");
    const struct ktr_outlet *input = ktr_shared_input(r);
    for (size_t i = 0; i < r->node->output_count && !ktr_stopped(r); i++) {
        struct ktr_hop *hop = r->node->outputs[i];
        struct ktr_rows rows = ktr_open(r, input);
        struct expr *condition = branch_condition(r, &rows, hop);
        if (condition) {
            ktr_filter(r, &rows, condition);
            hop->outlet = ktr_publish_part(r, hop->to->name, &rows);
        }
    }
    return NULL;
}

const struct ktr_step ktr_routing_steps[] = {
    {"Dummy", read_dummy, KTR_ROW_BY_ROW},
    {"WriteToLog", read_log, KTR_ROW_BY_ROW},
    {"FilterRows", read_filter, KTR_OWN_INPUT | KTR_ROW_BY_ROW},
    {"SwitchCase", read_switch, KTR_OWN_INPUT | KTR_ROW_BY_ROW},
    {0},
};
