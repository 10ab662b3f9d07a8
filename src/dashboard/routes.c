#include "dashboard/routes.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/spec.h"
#include "base/text.h"
#include "config/topology.h"
#include "dashboard/assets.h"
#include "dashboard/guard.h"
#include "dashboard/metrics.h"
#include "dashboard/recent.h"

#include <stdlib.h>

#define STAGES_PATH "/api/stages/"
#define TEXT_TYPE "text/plain; charset=utf-8"

static void answer_json(struct exchange *x, enum http_status status, const json_t *document)
{
    char *text = json_dumps(document, JSON_COMPACT | JSON_REAL_PRECISION(12));
    exchange_answer(x, status, "application/json", slice_of(text ? text : "null"));
    free(text);
}

/* Takes the document. */
static void answer_new(struct exchange *x, enum http_status status, json_t *document)
{
    answer_json(x, status, document);
    json_decref(document);
}

static json_t *masked(const char *text)
{
    char *safe = log_mask(text);
    json_t *result = text_json(slice_of(safe));
    free(safe);
    return result;
}

static void refuse(struct exchange *x, enum http_status status, const char *why)
{
    answer_new(x, status, json_pack("{so}", "error", masked(why)));
}

static void serve_status(const struct routes *r, struct exchange *x)
{
    struct error err;
    const json_t *report = monitor_report(r->monitor, &err);
    if (report)
        answer_json(x, HTTP_OK, report);
    else
        refuse(x, HTTP_UNAVAILABLE, err.text);
}

static void serve_metrics(const struct routes *r, struct exchange *x)
{
    struct error err;
    struct buf text = {0};
    metrics_write(&text, r->storage->topology, monitor_report(r->monitor, &err));
    exchange_answer(x, HTTP_OK, METRICS_TYPE, buf_slice(&text));
    buf_free(&text);
}

static void add_reason(struct buf *out, const char *stage, const char *what, const char *detail)
{
    char *safe = log_mask(detail ? detail : "");
    buf_format(out, "%s %s%s", stage, what, detail ? ": " : "");
    text_escape(out, slice_of(safe));
    buf_add_byte(out, '\n');
    free(safe);
}

static void serve_health(const struct routes *r, struct exchange *x)
{
    struct error err;
    struct buf reasons = {0};
    const json_t *report = monitor_report(r->monitor, &err);
    if (!report)
        add_reason(&reasons, r->storage->topology, "cannot be checked", err.text);
    const char *name = NULL;
    json_t *row = NULL;
    json_object_foreach(json_object_get(report, "stages"), name, row) {
        if (spec_is(row, "state", "failing"))
            add_reason(&reasons, name, "is failing", spec_string(row, "last_error"));
        if (spec_bool(row, "stale"))
            add_reason(&reasons, name, "is stale", NULL);
    }
    if (spec_bool(report, "healthy"))
        exchange_answer(x, HTTP_OK, TEXT_TYPE, SLICE_LITERAL("ok\n"));
    else
        exchange_answer(x, HTTP_UNAVAILABLE, TEXT_TYPE, buf_slice(&reasons));
    buf_free(&reasons);
}

static void serve_history(const struct routes *r, struct exchange *x, const json_t *spec)
{
    const char *span = exchange_parameter(x, "span");
    json_t *history = history_get(&r->monitor->history, spec_string(spec, "name"),
                                  span ? span : "10m", clock_wall());
    if (history)
        answer_new(x, HTTP_OK, history);
    else
        refuse(x, HTTP_BAD_REQUEST, "span takes " HISTORY_SPANS);
}

static void serve_outputs(const struct routes *r, struct exchange *x, const json_t *spec)
{
    (void)r;
    json_t *names = json_array();
    size_t i = 0;
    const json_t *topic = NULL;
    json_array_foreach(json_object_get(spec, "outputs"), i, topic) {
        if (spec_is(topic, "output", TOPOLOGY_QUERIES))
            continue;
        bool is_main = spec_is(topic, "output", TOPIC_MAIN);
        json_array_append_new(names,
                              is_main ? json_null() : json_string(spec_string(topic, "output")));
    }
    answer_new(x, HTTP_OK, json_pack("{so}", "outputs", names));
}

/* A request that waits for the reader. */
struct errand {
    struct exchange *exchange;
    recent_reader *read;
    const char *state_dir;
    json_t *subject, *result;
    struct error err;
};

static void run_errand(void *context, struct inspector *inspector)
{
    struct errand *e = context;
    e->result = e->read(&(struct source){inspector, e->state_dir, e->subject}, &e->err);
}

static void finish_errand(void *context)
{
    struct errand *e = context;
    if (e->result)
        answer_new(e->exchange, HTTP_OK, e->result);
    else
        refuse(e->exchange, HTTP_UNAVAILABLE, e->err.text);
    json_decref(e->subject);
    free(e);
}

static void send_errand(const struct routes *r, struct exchange *x, recent_reader *read,
                        const json_t *subject)
{
    if (!worker_has_room(r->reader)) {
        refuse(x, HTTP_UNAVAILABLE, "too many requests are waiting for the storage; try again");
        return;
    }
    struct errand *e = mem_zeroed(1, sizeof *e);
    *e = (struct errand){.exchange = x,
                         .read = read,
                         .state_dir = r->storage->state_dir,
                         .subject = json_deep_copy(subject)};
    worker_post(r->reader, (struct job){run_errand, finish_errand, e});
}

static const struct {
    const char *path;
    void (*serve)(const struct routes *r, struct exchange *x);
} of_topology[] = {
    {"/api/status", serve_status},
    {"/metrics", serve_metrics},
    {"/healthz", serve_health},
};

/* What may follow STAGES_PATH and a name. Each is served at once, or else read. */
static const struct stage_route {
    const char *path;
    json_t *(*find)(const json_t *specs, const char *name, struct error *err);
    void (*serve)(const struct routes *r, struct exchange *x, const json_t *spec);
    recent_reader *read;
} of_stages[] = {
    {"/history", topology_find_stage, serve_history, NULL},
    {"/outputs", topology_find_stage, serve_outputs, NULL},
    {"/records", topology_find_output, NULL, recent_records},
    {"/logs", topology_find_stage, NULL, recent_log},
    {"/dead", topology_find_stage, NULL, recent_letters},
};

static void serve_stage(const struct routes *r, struct exchange *x, const struct stage_route *route,
                        struct slice stage)
{
    struct error err;
    char *name = slice_string(stage);
    const json_t *subject = route->find(r->monitor->latest.specs, name, &err);
    if (!subject)
        refuse(x, HTTP_NOT_FOUND, err.text);
    else if (route->serve)
        route->serve(r, x, subject);
    else
        send_errand(r, x, route->read, subject);
    free(name);
}

static const char *type_of(const char *file)
{
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(strchrnul(file, '.'), types[i][0]) == 0)
            return types[i][1];
    return TEXT_TYPE;
}

static bool dispatch(const struct routes *r, struct exchange *x, const char *path)
{
    for (size_t i = 0; i < COUNT_OF(of_topology); i++) {
        if (strcmp(path, of_topology[i].path) == 0) {
            of_topology[i].serve(r, x);
            return true;
        }
    }
    bool is_of_stage = slice_starts_with(slice_of(path), SLICE_LITERAL(STAGES_PATH));
    for (size_t i = 0; is_of_stage && i < COUNT_OF(of_stages); i++) {
        const char *name = path + strlen(STAGES_PATH);
        const char *rest = strchrnul(name, '/');
        if (strcmp(rest, of_stages[i].path) == 0) {
            serve_stage(r, x, &of_stages[i], slice_between(name, rest));
            return true;
        }
    }
    for (const struct asset *a = assets; a->name && path[0] == '/'; a++) {
        if (strcmp(path[1] ? path + 1 : "index.html", a->name) == 0) {
            exchange_answer(x, HTTP_OK, type_of(a->name),
                            (struct slice){(const char *)a->data, a->size});
            return true;
        }
    }
    return false;
}

void routes_handle(void *context, struct exchange *x, const char *method, const char *path)
{
    const struct routes *r = context;
    if (!guard_knows_host(r->hosts, exchange_header(x, "Host")))
        refuse(x, HTTP_FORBIDDEN,
               "the Host of this request is not known here; name it in --http-host");
    else if (r->token && !guard_accepts(r->token, exchange_header(x, "Authorization")))
        refuse(x, HTTP_UNAUTHORIZED,
               "give the token: as the password, with any user name, or as a Bearer token");
    else if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        refuse(x, HTTP_METHOD_NOT_ALLOWED, "the dashboard is read-only; use GET or HEAD");
    else if (!dispatch(r, x, path))
        refuse(x, HTTP_NOT_FOUND,
               "there is no such path; try /, /api/status, /metrics or /healthz");
}
