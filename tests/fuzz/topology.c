/* The topology file. */
#include "config/topology.h"
#include "adapters/kinds.h"
#include "adapters/plan.h"
#include "base/file.h"
#include "fuzz.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice text = {(const char *)data, size};
    /* These would have the fuzzer's text name files to read or libraries to load. */
    if (slice_find(text, SLICE_LITERAL("{file:")) || slice_find(text, SLICE_LITERAL("properties")))
        return -1;
    int fd = memfd_create("topology", MFD_CLOEXEC);
    char *path = mem_format("/proc/self/fd/%d", fd);
    struct error err;
    struct topology t;
    require(file_write(fd, text, path, &err) &&
                topology_load(&t, path, &kinds_catalog, TOPOLOGY_INSPECT, &err),
            "any content gives a topology or its problems");
    for (size_t i = 0; i < t.problems.count; i++)
        require(t.problems.list[i].place.line > 0, "a problem has a place");
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach(t.problems.count ? NULL : t.stages, name, spec) {
        struct stage_plan plan = plan_stage(&(struct storage){0}, spec);
        require(plan.id && plan.output_count > 0, "a stage with no problems has a plan");
        plan_free(&plan);
    }
    topology_free(&t);
    free(path);
    file_release(&fd);
    return 0;
}
