#include "supervisor/gauge.h"

#include "base/clock.h"

void gauge_init(struct gauge *g)
{
    *g = (struct gauge){.began = clock_wall()};
}

void gauge_free(struct gauge *g)
{
    gauge_rest(g);
}

void gauge_note(struct gauge *g, const json_t *message)
{
    json_decref(g->latest);
    g->latest = json_incref((json_t *)message);
}

void gauge_rest(struct gauge *g)
{
    gauge_note(g, NULL);
}

json_t *gauge_read(const struct gauge *g)
{
    return json_pack("{sI sI}", "began", (json_int_t)g->began, "last_success",
                     (json_int_t)g->last_success);
}
