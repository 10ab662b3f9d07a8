/* From a flow to a topology: where it will be, which database it uses, and its stages in turn. */
#include "flow/topology_out/writer.h"

#include "flow/rewrite/rewrite.h"
#include "flow/run/database.h"

#include <stdlib.h>

/* Both are absolute and have no links. The way is absolute if they share only the root. */
static const char *way_between(struct topology_writer *w, const char *from, const char *to)
{
    size_t shared = 0;
    for (size_t i = 0; i == 0 || (from[i - 1] && from[i - 1] == to[i - 1]); i++)
        if (strchr("/", from[i]) && strchr("/", to[i]))
            shared = i;
    if (shared == 0)
        return binder_format(w->binder, "%s", to);
    struct buf way = {0};
    for (const char *c = from + shared; (c = strchr(c, '/')); c++)
        buf_add(&way, SLICE_LITERAL("/.."));
    buf_add(&way, slice_of(to + shared));
    const char *text = topw_keep(w, &way);
    return *text ? text + 1 : ".";
}

static bool find_ways(struct topology_writer *w)
{
    char *here = realpath(".", NULL), *there = here ? realpath(w->request->folder, NULL) : NULL;
    struct error err;
    bool ok = there != NULL;
    if (ok) {
        w->real_folder = binder_format(w->binder, "%s", there);
        w->there = way_between(w, here, there);
        w->back = way_between(w, there, here);
        w->name = topw_name(w, w->request->name ? w->request->name : strrchr(there, '/'));
    } else {
        error_system(&err, "cannot find %s", w->request->folder);
        refuse(w->binder, 0, "%s", err.text);
    }
    free(here);
    free(there);
    return ok;
}

/* The first read of a table that only a database can have, or NULL. */
static const struct flow_step *outside_table(const struct flow *f)
{
    for (size_t k = 0; k < f->step_count; k++) {
        const struct flow_step *s = f->steps[k];
        bool is = s->kind == FLOW_READ && s->dataset->kind == DATASET_TABLE && !s->dataset->path;
        for (size_t i = 0; is && i < k; i++)
            is = f->steps[i]->kind != FLOW_WRITE || !dataset_same(f->steps[i]->dataset, s->dataset);
        if (is)
            return s;
    }
    return NULL;
}

static void remark_on_losses(struct flow *f)
{
    for (size_t k = f->step_count; k-- > 0;) {
        const struct flow_step *s = f->steps[k];
        bool is_lost = s->kind == FLOW_WRITE && s->plan && s->dataset->kind == DATASET_TABLE;
        for (size_t i = k + 1; is_lost && i < f->step_count; i++)
            is_lost = !f->steps[i]->dataset || !dataset_same(f->steps[i]->dataset, s->dataset);
        if (is_lost)
            flow_remark(f, s->at, "%s is lost at the end of each run; add --db to keep it",
                        dataset_title(f, s->dataset));
    }
}

static bool may_hold_password(const char *url)
{
    const char *user = strstr(url, "://"), *at = strrchr(url, '@');
    user = user ? user + strlen("://") : url;
    return strcasestr(url, "password") || strchr(url, '%') ||
           (at > user && memchr(user, ':', (size_t)(at - user)));
}

static void choose_database(struct topology_writer *w)
{
    const struct topology_request *r = w->request;
    const struct flow_step *read = r->db ? NULL : outside_table(w->flow);
    if (!r->db && !read) {
        remark_on_losses(w->flow);
        return;
    }
    w->is_postgres = r->db ? r->db->dialect == SQL_POSTGRES
                           : !read->part || read->part->language != &sqlite_language;
    if (r->db && !strpbrk(r->url, "${}") && !(w->is_postgres && may_hold_password(r->url))) {
        w->url = binder_format(w->binder, "${" DB_VARIABLE ":-%s}", r->url);
        return;
    }
    w->url = "${" DB_VARIABLE "}";
    flow_remark(w->flow, 0, "set " DB_VARIABLE " to the URL of the database; %s",
                r->db ? "this one is not saved, since it may hold a password"
                      : "or convert with --db, or with --input for each table");
}

static void remark_on_engines(struct topology_writer *w)
{
    for (size_t i = 0; i < w->flow->step_count; i++) {
        const struct flow_step *s = w->flow->steps[i];
        if ((topw_is_for(s, &pig_language) || topw_is_for(s, &kettle_language)) &&
            !topw_is_kept(w, s))
            flow_remark(w->flow, 0,
                        "etlctl itself runs the pieces of Pig and Kettle that have no black box");
        if (topw_is_for(s, &postgres_language) && !w->is_postgres)
            refuse(w->binder, s->at,
                   "the step %s cannot run on postgres: there is no server; give --db with its URL",
                   s->name);
    }
}

bool topology_write(struct flow *f, const struct topology_request *request,
                    struct topology_files *files)
{
    struct topology_writer w = {.flow = f, .binder = f->binder, .request = request, .files = files};
    *files = (struct topology_files){0};
    if (flow_failed(f) || !find_ways(&w))
        return false;
    if (!flow_black_box(f, NULL))
        flow_prune(f);
    choose_database(&w);
    remark_on_engines(&w);
    topw_choose(&w);
    for (size_t i = 0; i < f->step_count && !flow_failed(f); i++)
        if (topw_mark(&w, f->steps[i])->is_streamed)
            topw_stream(&w, f->steps[i]);
    if (!flow_failed(f))
        topw_pieces(&w);
    topw_document(&w);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        buf_free(&w.sections[i]);
    map_free(&w.marks);
    map_free(&w.stages);
    return !flow_failed(f);
}
