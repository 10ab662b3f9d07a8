/* The scanner, the walker, field paths and digests. */
#include "base/field.h"
#include "base/jscan.h"
#include "base/jwalk.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice text = {(const char *)data, size};
    json_t *paths = json_pack("[ss]", "a", "a.0.b");
    struct buf out = {0};
    struct error err;
    bool has_key = field_key(&out, text, paths, &err);
    bool valid = jscan_valid(text);
    require(valid || !has_key, "only JSON has fields");
    json_t *parsed = json_loadb(text.data, size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    /* jansson nests deeper, and passes over a NUL after a number or a word. */
    require(valid || !parsed || size > JSCAN_MAX_DEPTH || memchr(data, 0, size),
            "what jansson takes is valid");
    if (valid) {
        out.size = 0;
        jwalk_compact(&out, text);
        struct digest before = field_digest(text, paths);
        struct digest after = field_digest(buf_slice(&out), paths);
        require(memcmp(&before, &after, sizeof before) == 0, "compacting keeps the digest");
    }
    json_decref(parsed);
    json_decref(paths);
    buf_free(&out);
    return 0;
}
