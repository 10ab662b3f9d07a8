/* libFuzzer targets for the parsers that read what users and modules write; scripts/fuzz runs them.
 * Beyond memory errors, each checks a property with require(). */
#ifndef ETL_TESTS_FUZZ_H
#define ETL_TESTS_FUZZ_H

#include "protocol/framer.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool holds, const char *property)
{
    if (!holds) {
        (void)fprintf(stderr, "does not hold: %s\n", property);
        abort();
    }
}

/* The input's first byte, which chooses among the ways to read the rest. */
static inline unsigned take_choice(struct slice *input)
{
    if (input->size == 0)
        return 0;
    *input = slice_from(*input, 1);
    return (unsigned char)input->data[-1];
}

/* Moves up to `most` bytes of the input into the framer. */
static inline void pour(struct framer *framer, struct slice *input, size_t most)
{
    size_t size = MIN(most, input->size);
    memcpy(framer_space(framer, size), input->data, size);
    framer_filled(framer, size);
    *input = slice_from(*input, size);
}

#endif
