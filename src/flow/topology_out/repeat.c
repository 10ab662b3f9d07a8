/* Makes a piece leave the same however often it runs. A run changes its tables in one transaction
 * and each file by a rename, so it is enough that none builds on what the last has written. */
#include "flow/topology_out/writer.h"

#include "base/field.h"
#include "flow/rewrite/terms.h"
#include "flow/run/ledger.h"
#include "flow/sql_in/traits.h"
#include "flow/sql_out/writer.h"

/* Tells this topology from any other that appends to the same table. */
static const char *owner(struct topology_writer *w)
{
    struct buf text = {0};
    buf_format(&text, "%s\n%s", w->real_folder, w->name);
    for (size_t i = 0; i < w->flow->parameters.count; i++)
        buf_format(&text, "\n%s=%s", w->flow->parameters.list[i].name,
                   w->flow->parameters.list[i].value);
    struct digest digest = field_digest(buf_slice(&text), NULL);
    text.size = 0;
    buf_format(&text, "%s-", w->name);
    for (size_t i = 0; i < sizeof(uint64_t); i++)
        buf_format(&text, "%02x", digest.bytes[i]);
    return topw_keep(w, &text);
}

/* The read that a write takes its rows from, if it is a DELETE by what each row has; else NULL. */
static const struct flow_step *deletes_from(struct topology_writer *w, const struct flow_step *s)
{
    struct table_change change;
    bool does = s->kind == FLOW_WRITE && s->plan && s->dataset->kind == DATASET_TABLE &&
                sqlw_find_change(w->flow, s, &change) && !change.sets &&
                !(terms_hazards_in_plan(s->plan) & (HAZARD_SUBQUERY | HAZARD_VARIES));
    return does ? change.read : NULL;
}

static bool is_not(void *context, struct flow_step *input)
{
    return input != context;
}

static bool serves_a_deletion(struct topology_writer *w, struct flow_step **steps, size_t count,
                              struct flow_step *read)
{
    for (size_t i = 0; i < count; i++)
        if (!flow_visit_inputs(w->flow, steps[i], is_not, read) &&
            deletes_from(w, steps[i]) != read)
            return false;
    return true;
}

/* What the steps before one have done with its dataset. */
struct past {
    bool is_made;  /* anew, so nothing that it had is left */
    bool is_read;  /* as it was before that */
    bool has_more; /* rows than it had */
};

static struct past past_of(struct topology_writer *w, struct flow_step **steps, size_t count,
                           size_t position)
{
    const struct dataset *d = steps[position]->dataset;
    struct past past = {0};
    for (size_t i = 0; i < position && !past.is_made; i++) {
        struct flow_step *s = steps[i];
        if (s->kind == FLOW_READ && topw_meets(d, s->dataset))
            past.is_read = past.is_read || !serves_a_deletion(w, steps, count, s);
        else if (!topw_changes(s) || !dataset_same(d, s->dataset) || deletes_from(w, s))
            continue;
        else if (s->kind == FLOW_WRITE && s->mode == WRITE_APPEND)
            past.has_more |= s->plan != NULL;
        else
            past.is_made = true;
    }
    return past;
}

static void repeat_append(struct topology_writer *w, struct flow_step *s)
{
    const struct dataset *d = s->dataset;
    const char *title = dataset_title(w->flow, d);
    if (d->kind != DATASET_TABLE || topw_is_kept(w, s) || trait(&d->traits, "view") ||
        trait(&d->traits, "watched")) {
        refuse(w->binder, s->at,
               "%s would get these rows again each time that the topology runs this step; write "
               "it anew in place of appending, or use --to hybrid",
               title);
        return;
    }
    trait_set(w->flow, &s->traits, TRAIT_OWNER, owner(w));
    flow_remark(w->flow, s->at,
                "each run takes back the rows that the last added to %s, which it lists in the "
                "table " LEDGER_TABLE,
                title);
}

static void repeat_change(struct topology_writer *w, struct flow_step *s, struct past past)
{
    struct flow *f = w->flow;
    bool is_kept = topw_is_kept(w, s), is_table = s->dataset->kind == DATASET_TABLE;
    if (s->kind == FLOW_WRITE && s->mode == WRITE_APPEND) {
        if (s->plan || is_kept)
            repeat_append(w, s);
    } else if (past.is_read || (past.has_more && deletes_from(w, s)) ||
               (s->plan && sql_fields_set(f, s))) {
        refuse(w->binder, s->at,
               "%s is changed after it is read, so a second run would not give the same; write "
               "the result elsewhere, or use --to hybrid",
               dataset_title(f, s->dataset));
    } else if (s->kind == FLOW_DROP) {
        trait_set(f, &s->traits, TRAIT_IF_EXISTS, is_table ? "yes" : NULL);
    } else if (s->mode == WRITE_CREATE && is_kept && is_table) {
        refuse(w->binder, s->at, "%s could not be made a second time; drop it first, if it exists",
               dataset_title(f, s->dataset));
    } else if (s->mode == WRITE_CREATE) {
        s->mode = is_kept ? s->mode : WRITE_REPLACE;
        flow_remark(f, s->at, "each run replaces %s, even if it is there before the first",
                    dataset_title(f, s->dataset));
    }
}

void topw_make_repeatable(struct topology_writer *w, struct flow_step **steps, size_t count)
{
    for (size_t i = 0; i < count && !flow_failed(w->flow); i++) {
        struct flow_step *s = steps[i];
        if (!topw_changes(s) || (s->dataset->kind == DATASET_TABLE ? !w->url : !s->dataset->path))
            continue;
        struct past past = past_of(w, steps, count, i);
        if (!past.is_made)
            repeat_change(w, s, past);
    }
}
