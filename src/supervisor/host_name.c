#include "supervisor/host_name.h"

#include "base/file.h"
#include "base/random.h"
#include "base/spec.h"
#include "base/text.h"
#include "base/units.h"
#include "supervisor/state_dir.h"
#include "topics/topic.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/utsname.h>

bool host_name_find(json_t *storage, bool make, struct error *err)
{
    struct utsname system;
    if (uname(&system) < 0)
        return error_system(err, "cannot tell the name of this machine");
    json_object_set_new(storage, "machine", text_json(slice_of(system.nodename)));
    char *path = state_dir_path(storage, HOST_FILE);
    struct buf line = {0};
    bool ok = file_load(path, KIB(1), &line, err) || err->code == ENOENT;
    if (ok && line.size == 0 && make) {
        buf_format(&line, "%s-%08x\n", spec_string(storage, "machine"), (unsigned)random_u64());
        ok = file_replace(path, buf_slice(&line), err);
    }
    if (ok && line.size > 0)
        json_object_set_new(
            storage, "host",
            text_json((struct slice){line.data, strcspn(buf_string(&line), "\r\n")}));
    buf_free(&line);
    free(path);
    return ok;
}
