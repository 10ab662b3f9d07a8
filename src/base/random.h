/* Random numbers for identities and jitter. */
#ifndef ETL_BASE_RANDOM_H
#define ETL_BASE_RANDOM_H

#include <stdint.h>

uint64_t random_u64(void);

#endif
