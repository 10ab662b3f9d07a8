/* Joins the parts of a flow: finds where one gives rows to another, and makes that plain in the
 * steps. connector.h says what it leaves. */
#ifndef ETL_FLOW_COMPOSE_COMPOSE_H
#define ETL_FLOW_COMPOSE_COMPOSE_H

#include "flow/compose/connector.h"

struct composer;
struct flow_db;
struct flow_inputs;

/* Whether it is of the form OUT=IN[:KIND]. */
MUST_CHECK bool compose_check(const char *connection, struct error *err);

/* Before the parts are read, and after inputs_offer(): lets a part ask for the columns of a table
 * that an earlier one is to feed. It lives as long as the flow. */
struct composer *compose_offer(struct flow *f, const struct flow_inputs *inputs);
/* Likewise before: takes one that compose_check() has passed. */
void compose_ask(struct composer *c, const char *connection);
/* After the parts are read, and after inputs_apply(). */
void flow_compose(struct composer *c);

/* Says that each control connector has no effect in `where`, such as "a single run". */
void compose_remark_on_pace(struct flow *f, const char *where);
/* Likewise each checkpoint, in a text that is not cut there. */
void compose_remark_on_checkpoints(struct flow *f, const char *where);

/* The order of stored rows, for a read that is becoming a query. */

bool compose_order_is_used(const struct flow *f, const struct flow_step *read);
/* Adds to a scan a column that numbers the rows of its step, in the order in which they would be
 * stored. NULL if there can be none. */
struct column *compose_number(struct flow *f, struct plan **scan);
/* Makes those who used that order take it from `number`, which the query's projection gains. */
void compose_carry_order(struct flow *f, struct flow_step *query, const struct column *number);

/* As flow_run(), but it commits at each checkpoint, and begins after the last that a failed run has
 * passed. That run must have had the same `settings`, and the same parts up to there. */
bool flow_run_resuming(struct flow *f, struct flow_db *db, struct slice settings);

#endif
