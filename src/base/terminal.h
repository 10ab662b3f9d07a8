/* What is at the other end of a descriptor. */
#ifndef ETL_BASE_TERMINAL_H
#define ETL_BASE_TERMINAL_H

#include <stdbool.h>

/* Zeroed, it is a pipe that takes ASCII. */
struct terminal {
    bool present;
    bool steerable;    /* its cursor can be moved: TERM is set, and is not "dumb" */
    bool colour;       /* and NO_COLOR is unset or empty */
    bool utf8;         /* as the locale's variables say, terminal or not */
    int columns, rows; /* 0 unless it is present */
};

/* As it is now; ask again after SIGWINCH. */
struct terminal terminal_of(int fd);

#endif
