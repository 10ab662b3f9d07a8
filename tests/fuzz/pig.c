/* Pig Latin scripts. */
#include "flows.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_flow(&pig_language, data, size);
}
