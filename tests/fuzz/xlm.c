/* Flows in xLM. */
#include "flows.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_flow(&xlm_language, data, size);
}
