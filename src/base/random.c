#include "base/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

uint64_t random_u64(void)
{
    uint64_t value = 0;
    if (getentropy(&value, sizeof value) != 0) {
        perror("etlctl: getentropy");
        abort();
    }
    return value;
}
