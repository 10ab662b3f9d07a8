/* A bookmark holds a fingerprint of all that was read. A file that still begins with that has only
 * grown, and a rotated copy that begins with it goes on where its original stopped. */
#include "operators/file_reader.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/spec.h"
#include "base/units.h"
#include "operators/feed.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>
#include <xxhash.h>

enum {
    READ_SIZE = KIB(128),
    /* Within this of a change, another one may leave the file's time as it is. */
    TIME_GRAIN_MS = 2000,
    /* What was read of a file that has grown is compared in full up to this size, and beyond it as
     * often as this pace allows. */
    ALWAYS_COMPARED = MIB(4),
    COMPARED_PER_MS = KIB(1),
};

enum phase {
    TRACING,   /* a new file to one that it is a rotated copy of */
    COMPARING, /* with what was read before */
    PROVING,   /* gzip shows damage only at its end, so no record is taken before that is seen */
    READING,
};

struct file_reader {
    struct survey *survey;
    struct host *host;
    const json_t *options;
    struct visit visit;
    struct content content;
    enum phase phase;
    struct bookmark *bookmark; /* NULL for a new file, until it is known where that begins */
    struct bookmark *original; /* of which a new file may be a copy; or NULL */
    struct printer printer;
    XXH3_state_t *old_hash; /* for a bookmark of version 1 */
    struct buf chunk;
    struct splitter splitter;
    int64_t traced_at, settled_at; /* 0 until there has been a wait */
};

static enum format format_by_name(const char *path)
{
    static const struct {
        const char *ending;
        enum format format;
    } endings[] = {
        {".json", FORMAT_JSON}, {".jsonl", FORMAT_JSON}, {".ndjson", FORMAT_JSON},
        {".csv", FORMAT_CSV},   {".tsv", FORMAT_CSV},
    };
    size_t size = strlen(path);
    size -= size > 3 && strcasecmp(path + size - 3, ".gz") == 0 ? 3 : 0;
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t length = strlen(endings[i].ending);
        if (size >= length && strncasecmp(path + size - length, endings[i].ending, length) == 0)
            return endings[i].format;
    }
    return FORMAT_LINES;
}

static int64_t quiet_for(const struct file_reader *r)
{
    return clock_wall() - r->content.facts.modified / 1000000;
}

static bool read_start(struct file_reader *r, struct error *err)
{
    struct content *c = &r->content;
    while (r->chunk.size < PRINT_END && !c->ended)
        if (!content_read(c, PRINT_END - r->chunk.size, &r->chunk, err))
            return false;
    content_seek(c, 0);
    return true;
}

/* An older rotation may begin alike, as with a header, but it was written before. */
static bool may_be_original(const struct file_reader *r, const struct bookmark *m)
{
    return m->path && m->print.size > 0 && !m->is_version_1 &&
           r->content.facts.modified / 1000000 + TIME_GRAIN_MS >= m->written / 1000000 &&
           survey_is_rotation(r->visit.path, m->path);
}

/* Its size does not tell, as a busy log that was cut is soon as long as before. */
static bool is_whole(const struct bookmark *m)
{
    struct file_facts facts;
    if (!survey_is_present(m, &facts) || facts.size < m->print.size)
        return false;
    struct content c;
    struct printer printer;
    struct error ignored;
    bool whole = !content_open(&c, m->path, &ignored) || c.inflater ||
                 content_sample(&c, m->print, &printer, &ignored) != 0;
    content_close(&c);
    return whole;
}

/* Looks among files that are gone or were cut. `has_twin` tells of one that is still whole, or of
 * any if the file is still empty. */
static bool find_original(struct file_reader *r, bool *has_twin, struct error *err)
{
    size_t cursor = 0;
    struct slice key;
    r->chunk.size = 0;
    for (struct bookmark *m; (m = map_next(&r->survey->bookmarks->all, &cursor, &key));) {
        if (!may_be_original(r, m))
            continue;
        if (r->chunk.size == 0 && !read_start(r, err))
            return false;
        bool fits = print_begins(m->print, buf_slice(&r->chunk));
        if (r->chunk.size == 0 || (fits && is_whole(m)))
            *has_twin = true;
        else if (fits && (!r->original || m->print.size > r->original->print.size))
            r->original = m;
    }
    return true;
}

/* A new file with a twin may be a copy under way, whose original is about to be cut or removed. If
 * it is empty, or anything moves meanwhile, the next run sorts it out. */
static enum file_step trace(struct file_reader *r, struct error *err)
{
    struct content *c = &r->content;
    if (clock_steady() < r->traced_at) {
        host_wake(r->host, r->traced_at);
        return FILE_WAITING;
    }
    bool has_twin = false;
    struct file_facts now;
    if (!find_original(r, &has_twin, err) || !file_describe(c->fd, c->path, &now, err))
        return FILE_FAILED;
    int64_t age = MIN(quiet_for(r), clock_wall() - (int64_t)(now.identity.birth / 1000000));
    if ((has_twin && r->chunk.size == 0) ||
        ((has_twin || r->traced_at) && now.size != c->facts.size))
        return FILE_DONE;
    if (has_twin && !r->original && !r->visit.stray && !r->traced_at &&
        llabs(age) < TIME_GRAIN_MS) {
        r->traced_at = clock_steady() + TIME_GRAIN_MS;
        return FILE_MORE;
    }
    c->facts = now;
    r->phase = COMPARING;
    return FILE_MORE;
}

struct file_reader *file_reader_open(struct survey *survey, const json_t *options,
                                     struct error *err)
{
    struct file_reader *r = mem_zeroed(1, sizeof *r);
    r->survey = survey;
    r->host = survey->bookmarks->host;
    r->options = options;
    r->visit = survey->visits[--survey->count];
    bool ok = content_open(&r->content, r->visit.path, err);
    r->bookmark = ok ? bookmarks_find(survey->bookmarks, r->content.facts.identity) : NULL;
    r->phase = !r->bookmark && survey_may_be_copy(survey, r->visit.path) ? TRACING : COMPARING;
    /* With no time of birth and nothing read, only a name tells it from one that got its inode. */
    if (ok && r->visit.stray && r->bookmark && r->bookmark->print.size == 0 &&
        r->bookmark->identity.birth == 0)
        ok = survey_has_suffix(r->visit.path);
    if (ok)
        return r;
    if (r->visit.stray)
        err->code = ENOENT;
    file_reader_close(r);
    return NULL;
}

void file_reader_close(struct file_reader *r)
{
    if (!r)
        return;
    content_close(&r->content);
    splitter_free(&r->splitter);
    XXH3_freeState(r->old_hash);
    buf_free(&r->chunk);
    free(r->visit.path);
    free(r);
}

/* Reads on towards `end`, which is ahead. */
static bool read_chunk(struct file_reader *r, int64_t end, struct error *err)
{
    r->chunk.size = 0;
    return content_read(&r->content, (size_t)MIN(end - r->content.position, READ_SIZE), &r->chunk,
                        err);
}

static enum file_step begin_reading(struct file_reader *r)
{
    struct bookmark *m = r->bookmark;
    const char *format = spec_string(r->options, "format");
    if (format)
        m->format = feed_format(format);
    else if (m->mark.offset == 0 || m->is_version_1)
        m->format = format_by_name(r->visit.path);
    m->print = printer_result(&r->printer);
    m->is_version_1 = false;
    m->modified = 0;
    bookmarks_save(r->survey->bookmarks, m);
    feed_resume(&r->splitter, r->options, m->format, m->mark);
    r->splitter.csv.patient = true;
    r->phase = r->content.inflater ? PROVING : READING;
    if (r->phase == READING)
        content_seek(&r->content, m->mark.offset);
    return FILE_MORE;
}

static enum file_step begin_new(struct file_reader *r)
{
    struct bookmark *m = r->bookmark =
        bookmarks_add(r->survey->bookmarks, r->content.facts.identity);
    bookmark_set_path(m, r->visit.path);
    survey_note_name(r->survey, m->path);
    m->pattern = r->survey->pattern;
    m->listed = !r->visit.stray;
    m->verified = clock_wall();
    if (r->original) {
        bookmark_inherit(m, r->original);
        m->mark.offset = MIN(m->mark.offset, r->printer.size);
        bookmarks_remove(r->survey->bookmarks, r->original);
        r->original = NULL;
    }
    return begin_reading(r);
}

/* The file does not begin with what was read. */
static enum file_step begin_again(struct file_reader *r)
{
    if (r->visit.stray)
        return FILE_DONE;
    r->original = NULL;
    r->printer = (struct printer){0};
    content_seek(&r->content, 0);
    if (!r->bookmark)
        return begin_new(r);
    log_say(LOG_INFO, host_name(r->host), "%s was rewritten, so it is read again", r->visit.path);
    bookmark_set_path(r->bookmark, r->visit.path);
    bookmarks_retire(r->survey->bookmarks, r->bookmark);
    survey_revisit(r->survey, r->bookmark);
    return FILE_DONE;
}

static bool may_sample(const struct file_reader *r)
{
    const struct bookmark *m = r->bookmark;
    const struct content *c = &r->content;
    if (!m || m->is_version_1 || c->inflater || c->position > 0 || m->print.size <= ALWAYS_COMPARED)
        return false;
    bool is_touched = c->facts.size == m->print.size && m->modified != 0;
    return !is_touched && llabs(clock_wall() - m->verified) < m->print.size / COMPARED_PER_MS;
}

static enum file_step end_comparing(struct file_reader *r, const struct bookmark *m)
{
    bool is_short = r->printer.size < m->print.size;
    bool fits = r->old_hash ? !is_short && XXH3_64bits_digest(r->old_hash) == m->print.head
                            : print_equal(printer_result(&r->printer), m->print);
    if (r->bookmark && fits) {
        r->bookmark->verified = clock_wall();
        return begin_reading(r);
    }
    /* Lines may have been read between the copying and the cutting. */
    struct file_facts facts;
    if (!r->bookmark &&
        (fits || (is_short && !r->content.torn && (m->retired || survey_is_present(m, &facts)))))
        return begin_new(r);
    /* The copy is under way, and its original only seems gone, as it has a new name. */
    if (!r->bookmark && r->content.torn && llabs(quiet_for(r)) < TIME_GRAIN_MS)
        return FILE_DONE;
    return begin_again(r);
}

static enum file_step compare(struct file_reader *r, struct error *err)
{
    const struct bookmark *m = r->bookmark ? r->bookmark : r->original;
    struct content *c = &r->content;
    if (!m)
        return begin_again(r);
    if (m->modified != 0 && m == r->bookmark && m->modified == c->facts.modified &&
        m->size == c->facts.size)
        return FILE_DONE;
    if (may_sample(r)) {
        int fits = content_sample(c, m->print, &r->printer, err);
        return fits < 0 ? FILE_FAILED : fits ? begin_reading(r) : begin_again(r);
    }
    if (c->ended || c->position == m->print.size)
        return end_comparing(r, m);
    if (m->is_version_1 && !r->old_hash &&
        (!(r->old_hash = XXH3_createState()) || XXH3_64bits_reset(r->old_hash) != XXH_OK))
        abort();
    if (!read_chunk(r, m->print.size, err))
        return FILE_FAILED;
    printer_add(&r->printer, buf_slice(&r->chunk));
    if (r->old_hash)
        XXH3_64bits_update(r->old_hash, r->chunk.data, r->chunk.size);
    return FILE_MORE;
}

static enum file_step prove(struct file_reader *r, struct error *err)
{
    if (!read_chunk(r, INT64_MAX, err))
        return FILE_FAILED;
    if (r->content.ended) {
        content_seek(&r->content, 0);
        r->phase = READING;
    }
    return FILE_MORE;
}

static bool publish(struct file_reader *r, bool at_end, struct error *err)
{
    struct bookmark *m = r->bookmark;
    bool ok = feed_publish(r->host, &r->splitter, at_end, r->visit.path, err);
    if (m->left != 0 && r->splitter.mark.offset > m->mark.offset)
        m->left = clock_wall();
    bookmark_set_mark(m, r->splitter.mark);
    m->written = r->content.facts.modified;
    m->print = printer_result(&r->printer);
    bookmarks_save(r->survey->bookmarks, m);
    return ok;
}

/* A run waits once for a last line to settle. If the file changes meanwhile, it takes what has
 * been completed and leaves the rest to the next run. */
static enum file_step reach_end(struct file_reader *r, struct error *err)
{
    struct content *c = &r->content;
    int64_t settle = spec_int(r->options, "settle");
    if (splitter_is_midway(&r->splitter) || c->torn) {
        if (r->settled_at == 0)
            r->settled_at = clock_steady() + MIN(settle, settle - MIN(quiet_for(r), settle));
        if (r->settled_at == CLOCK_NEVER)
            return FILE_DONE;
        if (clock_steady() < r->settled_at) {
            host_wake(r->host, r->settled_at);
            return FILE_WAITING;
        }
        struct file_facts before = c->facts;
        if (!file_describe(c->fd, c->path, &c->facts, err))
            return FILE_FAILED;
        if (before.modified != c->facts.modified || before.size != c->facts.size) {
            r->settled_at = CLOCK_NEVER;
            /* What gzip has gained is not proven. */
            return c->inflater ? FILE_DONE : FILE_MORE;
        }
        if (c->torn)
            error_set(err,
                      "%s: its gzip data ends early; the rest is read when the file is complete",
                      c->path);
        if (c->torn || !publish(r, true, err))
            return FILE_FAILED;
    }
    if (quiet_for(r) > TIME_GRAIN_MS && r->settled_at != CLOCK_NEVER) {
        r->bookmark->modified = c->facts.modified;
        r->bookmark->size = c->facts.size;
        bookmarks_save(r->survey->bookmarks, r->bookmark);
    }
    return FILE_DONE;
}

static enum file_step read_on(struct file_reader *r, struct error *err)
{
    struct content *c = &r->content;
    int64_t start = r->bookmark->mark.offset;
    bool is_before = c->position < start;
    if (!read_chunk(r, is_before ? start : INT64_MAX, err))
        return FILE_FAILED;
    if (c->ended)
        return reach_end(r, err);
    if (is_before || r->chunk.size == 0)
        return FILE_MORE;
    /* If it was cut and written anew since the last step, the chunk is from the middle of that. */
    int fits = c->inflater ? 1 : content_sample(c, printer_result(&r->printer), &r->printer, err);
    if (fits <= 0)
        return fits < 0 ? FILE_FAILED : FILE_DONE;
    size_t fresh = (size_t)MIN(MAX(c->position - r->printer.size, 0), (int64_t)r->chunk.size);
    printer_add(&r->printer, slice_from(buf_slice(&r->chunk), r->chunk.size - fresh));
    memcpy(framer_space(&r->splitter.framer, r->chunk.size), r->chunk.data, r->chunk.size);
    framer_filled(&r->splitter.framer, r->chunk.size);
    return publish(r, false, err) ? FILE_MORE : FILE_FAILED;
}

enum file_step file_reader_step(struct file_reader *r, struct error *err)
{
    static enum file_step (*const steps[])(struct file_reader *, struct error *) = {
        [TRACING] = trace, [COMPARING] = compare, [PROVING] = prove, [READING] = read_on};
    enum file_step result = steps[r->phase](r, err);
    if (result != FILE_FAILED || !r->visit.stray)
        return result;
    /* Moving a bad file aside must end the trouble. */
    if (r->bookmark) {
        log_say(LOG_WARN, host_name(r->host), "%s; it no longer matches, so it is left", err->text);
        r->bookmark->left = clock_wall();
        r->bookmark->abandoned = true;
        bookmarks_save(r->survey->bookmarks, r->bookmark);
    }
    return FILE_DONE;
}
