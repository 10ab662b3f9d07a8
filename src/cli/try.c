#include "adapters/letter.h"
#include "base/jscan.h"
#include "base/jwalk.h"
#include "base/spec.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/output.h"
#include "cli/site.h"
#include "cli/trial.h"
#include "config/tests.h"
#include "operators/feed.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    READ_SIZE = KIB(64),
    LONGEST_RECORD = MIB(256),
    SHOWN_OF_LETTER = 500,
};

struct printer {
    bool as_json, to_terminal;
    int error; /* the errno of the first write that failed */
};

static bool check_output(struct printer *p)
{
    if (ferror(stdout) && !p->error)
        p->error = errno;
    return !p->error;
}

static bool print_record(void *context, const struct trial_record *record)
{
    struct printer *p = context;
    if (!record) {
        (void)fflush(stdout);
    } else if (record->reason) {
        complain(STATUS_OK, "dead letter (%s): %.*s%s", record->reason,
                 (int)MIN(record->value.size, SHOWN_OF_LETTER),
                 record->value.data ? record->value.data : "",
                 record->value.size > SHOWN_OF_LETTER ? "..." : "");
    } else if (p->as_json) {
        json_t *line = json_pack("{ss?}", "output",
                                 strcmp(record->output, TOPOLOGY_MAIN) ? record->output : NULL);
        letter_set_bytes(line, "key", record->key);
        letter_set_bytes(line, "record", record->value);
        output_json(line);
    } else {
        output_record(record->value, p->to_terminal);
    }
    return check_output(p);
}

/* {"INPUT": record, ...}, where a string stands for its text, as in the output of a join. */
static bool add_tagged(struct trial *t, struct slice line, struct error *err)
{
    if (!jscan_valid(line) || jwalk_trim(line).data[0] != '{')
        return error_set(err, "--tagged takes objects such as {\"INPUT\": RECORD}");
    struct buf scratch = {0};
    bool ok = true;
    for (struct jwalk w = jwalk_into(jwalk_trim(line)); ok && jwalk_next(&w);) {
        char *from = slice_string(jwalk_text(w.name, &scratch));
        ok = tests_find_input(t->stage, from, err) != NULL;
        if (ok)
            trial_add_input(t, from,
                            w.value.data[0] == '"' ? jwalk_text(w.value, &scratch) : w.value);
        free(from);
    }
    buf_free(&scratch);
    return ok;
}

static bool take_pieces(struct trial *t, struct splitter *splitter, bool tagged, bool at_end,
                        struct error *err)
{
    struct piece piece = {0};
    enum piece_kind kind = PIECE_NONE;
    while ((kind = splitter_next(splitter, at_end, &piece)) == PIECE_RECORD) {
        if (piece.frame.full_size > piece.frame.text.size)
            return error_set(err, "stdin, line %lld: it is too long for a record",
                             (long long)piece.line);
        if (!tagged)
            trial_add_input(t, NULL, piece.frame.text);
        else if (!add_tagged(t, piece.frame.text, err))
            return error_wrap(err, "stdin, line %lld", (long long)piece.line);
    }
    const char *notice = splitter_take_notice(splitter);
    if (notice)
        complain(STATUS_OK, "stdin: %s", notice);
    return kind == PIECE_NONE || feed_fatal(&piece, "stdin", err);
}

static bool read_stdin(struct trial *t, enum format format, bool tagged, struct error *err)
{
    if (isatty(STDIN_FILENO))
        complain(STATUS_OK, "type records, a line each, and then Ctrl-D");
    struct splitter splitter;
    splitter_init(&splitter, format, LONGEST_RECORD, (struct split_mark){0});
    splitter.csv.patient = true;
    bool ok = true;
    for (ssize_t size = 1; ok && size != 0;) {
        size = read(STDIN_FILENO, framer_space(&splitter.framer, READ_SIZE), READ_SIZE);
        if (size > 0)
            framer_filled(&splitter.framer, (size_t)size);
        ok = size >= 0 ? take_pieces(t, &splitter, tagged, size == 0, err)
                       : errno == EINTR || error_system(err, "cannot read stdin");
    }
    splitter_free(&splitter);
    if (ok && t->input.size == 0)
        complain(STATUS_OK, "stdin has no records, so the stage gets none");
    return ok;
}

static enum exit_status conclude(const struct trial *t)
{
    const char *name = spec_string(t->stage, "name");
    if (t->failure)
        return complain(STATUS_FAILED, "%s does not work: %s", name, t->failure);
    if (t->interrupted)
        return complain(STATUS_FAILED, "%s was stopped before its end", name);
    if (t->dead_letters > 0)
        return complain(STATUS_DEAD_LETTERS, "%s made %lld dead letter%s", name,
                        (long long)t->dead_letters, plural(t->dead_letters));
    return STATUS_OK;
}

static enum exit_status try_stage(struct site *site)
{
    const struct arguments *a = site->arguments;
    const char *key = argument(a, "--key");
    const char *format = argument(a, "--format");
    bool tagged = argument(a, "--tagged");
    struct printer printer = {argument(a, "--json"), isatty(STDOUT_FILENO), 0};
    struct trial t = {.topology = &site->topology,
                      .stage = site_stage(site, a->words[0]),
                      .from = argument(a, "--from"),
                      .shows_log = true,
                      .visit = print_record,
                      .context = &printer};
    if (!t.stage)
        return STATUS_USAGE;
    bool is_source = spec_is(t.stage, "role", "source");
    struct error err;
    if (is_source && (key || format || tagged || t.from))
        return complain(STATUS_USAGE, "%s is a source and reads no records; remove %s", a->words[0],
                        key      ? "--key"
                        : format ? "--format"
                        : tagged ? "--tagged"
                                 : "--from");
    if (tagged && t.from)
        return complain(STATUS_USAGE, "with --tagged each record names its input; remove --from");
    if (!is_source && !tests_find_input(t.stage, t.from, &err))
        return complain(STATUS_USAGE, "%s", err.text);
    if (format && strcmp(format, "lines") != 0 && strcmp(format, "json") != 0 &&
        strcmp(format, "csv") != 0)
        return complain(STATUS_USAGE, "--format takes lines, json or csv, not '%s'", format);
    json_t *key_paths = key ? json_pack("[o]", text_json(slice_of(key))) : NULL;
    t.key_paths = key_paths;
    bool ok = (is_source || read_stdin(&t, feed_format(format ? format : "lines"), tagged, &err)) &&
              trial_run(&t, &err);
    enum exit_status status = ok ? conclude(&t) : complain_of(&err);
    if (printer.error) {
        status = complain(STATUS_FAILED, "cannot write to stdout: %s", strerror(printer.error));
        clearerr(stdout);
    }
    json_decref(key_paths);
    trial_free(&t);
    return status;
}

static enum exit_status try(const struct arguments *a)
{
    return site_with(a, SITE_TRY, try_stage);
}

const struct command try_command = {
    .name = "try",
    .usage = "STAGE",
    .summary = "run one stage on stdin, keeping no state; a sink really writes",
    .fewest_words = 1,
    .most_words = 1,
    .flags = {{"--format", "lines|json|csv", "how stdin is split into records (lines)", NULL},
              {"--key", "FIELD", "the field that is a record's key (as upstream)", NULL},
              {"--from", "INPUT", "which of its inputs the records come by (the first)", NULL},
              {"--tagged", NULL, "each record is {\"INPUT\": RECORD}, to feed several inputs",
               NULL},
              {"--json", NULL, "print each record with its key and output", NULL}},
    .run = try,
};
