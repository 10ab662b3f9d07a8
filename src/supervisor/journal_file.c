#include "supervisor/journal_file.h"

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    FIRST_BLOCK = KIB(2),
    LARGEST_BLOCK = MIB(4), /* no line is as long */
    MOST_DIGITS = 17,
};

static const char level_letters[] = "DIWE";

char *journal_file_path(const char *folder, const char *stage)
{
    return mem_format("%s/%s" JOURNAL_ENDING, folder, stage ? stage : JOURNAL_OWN);
}

void journal_file_format(struct buf *out, const struct journal_line *line)
{
    buf_format(out, "%lld %lld %c ", (long long)line->serial, (long long)line->time,
               level_letters[line->level]);
    text_escape(out, line->text);
    buf_add_byte(out, '\n');
}

/* Takes a number, and the space after it if there is more. */
static bool take_number(struct slice *text, int64_t *number)
{
    size_t at = 0;
    for (*number = 0; at < MIN(text->size, MOST_DIGITS) && isdigit((unsigned char)text->data[at]);)
        *number = *number * 10 + (text->data[at++] - '0');
    bool ends = at == text->size || text->data[at] == ' ';
    *text = slice_from(*text, MIN(at + 1, text->size));
    return at > 0 && ends;
}

static bool parse(struct slice text, struct journal_line *line)
{
    if (!take_number(&text, &line->serial) || !take_number(&text, &line->time) || text.size < 2)
        return false;
    const char *letter = memchr(level_letters, text.data[0], sizeof level_letters - 1);
    line->level = letter ? (enum log_level)(letter - level_letters) : LOG_INFO;
    line->text = slice_from(text, 2);
    return letter != NULL;
}

struct walk {
    journal_visitor *visit;
    void *context;
    int64_t below; /* the serial last visited */
    int64_t lost;
    bool stopped;
};

/* What a power cut has garbled is passed over. */
static void take_line(struct walk *w, struct slice text)
{
    struct journal_line line;
    if (slice_starts_with(text, SLICE_LITERAL(JOURNAL_HEAD))) {
        text = slice_from(text, strlen(JOURNAL_HEAD));
        (void)take_number(&text, &w->lost);
    } else if (parse(text, &line) && line.serial < w->below) {
        w->below = line.serial;
        w->stopped = !w->visit(w->context, &line);
    }
}

/* Gives how many bytes at the block's front belong to a line that begins before it. */
static size_t take_block(struct walk *w, struct slice block, bool is_first)
{
    const char *end = memrchr(block.data, '\n', block.size);
    if (!end)
        return is_first ? 0 : block.size;
    for (const char *before = NULL; !w->stopped; end = before) {
        before = memrchr(block.data, '\n', (size_t)(end - block.data));
        if (!before && !is_first)
            return (size_t)(end + 1 - block.data);
        take_line(w, slice_between(before ? before + 1 : block.data, end));
        if (!before)
            break;
    }
    return 0;
}

static bool check_format(int fd, struct buf *head, const char *path, struct error *err)
{
    if (!file_read_at(fd, head, strlen(JOURNAL_HEAD), 0, path, err))
        return false;
    return head->size < strlen(JOURNAL_HEAD) ||
           !slice_starts_with(buf_slice(head), SLICE_LITERAL(JOURNAL_MAGIC)) ||
           slice_equal(buf_slice(head), SLICE_LITERAL(JOURNAL_HEAD)) ||
           error_set(err, "%s was written by a newer etlctl; upgrade this one", path);
}

static bool walk_file(struct walk *w, const char *path, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT || error_system(err, "cannot open %s", path);
    struct buf block = {0};
    bool ok = check_format(fd, &block, path, err);
    int64_t end = lseek(fd, 0, SEEK_END);
    for (int64_t size = FIRST_BLOCK; ok && end > 0 && !w->stopped;
         size = MIN(size * 2, LARGEST_BLOCK)) {
        int64_t start = MAX(end - size, 0);
        block.size = 0;
        ok = file_read_at(fd, &block, (size_t)(end - start), start, path, err);
        int64_t left = ok ? (int64_t)take_block(w, buf_slice(&block), start == 0) : 0;
        end = start + (left == LARGEST_BLOCK ? 0 : left);
    }
    buf_free(&block);
    file_release(&fd);
    return ok;
}

bool journal_file_visit(const char *path, journal_visitor *visit, void *context, int64_t *lost,
                        struct error *err)
{
    struct walk w = {visit, context, .below = INT64_MAX};
    bool ok = walk_file(&w, path, err);
    int64_t before_newer = w.lost;
    char *older = mem_format("%s.1", path);
    ok = ok && (w.stopped || walk_file(&w, older, err));
    free(older);
    /* After rotations meanwhile, the second file is not the older one. */
    if (before_newer > 0)
        w.lost = MIN(w.lost, before_newer);
    *lost = w.stopped ? 0 : w.lost;
    return ok;
}

static bool note_serial(void *context, const struct journal_line *line)
{
    *(int64_t *)context = line->serial;
    return false;
}

bool journal_file_newest(const char *path, int64_t *serial, struct error *err)
{
    int64_t lost = 0;
    *serial = 0;
    bool ok = journal_file_visit(path, note_serial, serial, &lost, err);
    *serial = MAX(*serial, lost);
    return ok;
}
