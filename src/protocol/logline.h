/* The level of a line that a module logs. */
#ifndef ETL_PROTOCOL_LOGLINE_H
#define ETL_PROTOCOL_LOGLINE_H

#include "base/log.h"

/* Knows a level's name at the start of the line or after a time stamp: "(WARN) text",
 * "[error] text", "WARNING:root:text". A line that begins with "(==)" continues the one before,
 * whose level is `before`. Any other line is LOG_INFO. */
enum log_level logline_level(struct slice line, enum log_level before);

#endif
