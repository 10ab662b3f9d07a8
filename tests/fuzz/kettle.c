/* Kettle transformations. */
#include "flows.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_flow(&kettle_language, data, size);
}
