/* The small parsers: env files, schedules, units, cursor values, log lines, base64. */
#include "adapters/cron.h"
#include "adapters/module/environment.h"
#include "base/text.h"
#include "base/units.h"
#include "fuzz.h"
#include "operators/cursor.h"
#include "protocol/logline.h"

static void check_text(struct slice input)
{
    struct buf out = {0};
    struct buf back = {0};
    text_escape(&out, input);
    require(text_is_utf8(buf_slice(&out)) && strcspn(buf_string(&out), "\n\r\x1b") == out.size,
            "escaped text stays on its line");
    out.size = 0;
    text_base64_encode(&out, input);
    require(text_base64_decode(&back, buf_slice(&out)) && slice_equal(buf_slice(&back), input),
            "base64 comes back");
    (void)logline_level(input, LOG_INFO);
    buf_free(&out);
    buf_free(&back);
}

static void check_cursor(struct slice input)
{
    struct slice a = {input.data, input.size / 2};
    struct slice b = slice_from(input, a.size);
    int order = cursor_compare(a, b);
    int reverse = cursor_compare(b, a);
    require(cursor_compare(a, a) == 0 && (order < 0) == (reverse > 0),
            "cursor values have an order");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice input = {(const char *)data, size};
    char *text = slice_string(input);
    check_text(input);
    check_cursor(input);
    int64_t amount = 0;
    require(!units_parse_duration(text, &amount) || amount >= 0, "no duration is negative");
    require(!units_parse_size(text, &amount) || amount >= 0, "no size is negative");
    struct cron cron;
    struct error err;
    const int64_t now = 1767225600000;
    require(!cron_parse(&cron, text, &err) || cron_next(&cron, now) > now, "a next run is later");
    struct environment env = {0};
    require(environment_add_lines(&env, input, "file", &err) || strstr(err.text, "file"),
            "an error names its file");
    environment_free(&env);
    free(text);
    return 0;
}
