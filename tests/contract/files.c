/* The embedded engine's files: torn, damaged, missing, or from a later version. The byte offsets
 * here are those of docs/formats.md. */
#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"
#include "harness.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    FORMAT_BYTE = 12,
    FIRST_FRAME = 16,
    FRAME_HEADER = 32,
    /* A frame of one record that has no key and a value of one byte. */
    SMALL_FRAME = FRAME_HEADER + 4 + 4 + 1,
    SECOND_FRAME = FIRST_FRAME + SMALL_FRAME,
    COMMITTED_LENGTH = FIRST_FRAME + 3 * SMALL_FRAME,
    SQLITE_USER_VERSION = 60,
};

static const char *segment(const struct stage *s, int first)
{
    return stage_path(s, world_format(s->world, "topics/_out/%020d.log", first));
}

static int64_t size_of(const char *path)
{
    struct error err;
    struct file_facts facts;
    MUST(file_describe(-1, path, &facts, &err), err);
    return facts.size;
}

static void overwrite(const char *path, int64_t offset, struct slice bytes)
{
    struct error err;
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    ck_assert_int_ge(fd, 0);
    MUST(file_write_at(fd, bytes, offset, path, &err) && file_close(&fd, path, &err), err);
}

static struct stage *three_small_frames(struct world *w)
{
    struct stage *s = stage_new(w, "source");
    stage_start(s);
    stage_publish(s, "a");
    stage_publish(s, "b");
    stage_publish(s, "c");
    stage_close(s);
    ck_assert_int_eq(size_of(segment(s, 0)), COMMITTED_LENGTH);
    return s;
}

START_TEST(a_torn_tail_is_ignored_and_repaired)
{
    struct world *w = world_open(_i);
    struct stage *source = three_small_frames(w);
    overwrite(segment(source, 0), COMMITTED_LENGTH, SLICE_LITERAL("half of a frame"));
    overwrite(segment(source, 3), 0, SLICE_LITERAL("etl"));
    struct stage *reader = stage_after(source, "reader");
    stage_start(reader);
    ck_assert_str_eq(stage_drain(reader), "a b c");

    stage_start(source);
    ck_assert_int_eq(size_of(segment(source, 0)), COMMITTED_LENGTH);
    ck_assert_int_ne(access(segment(source, 3), F_OK), 0);
    stage_publish(source, "d");
    ck_assert_str_eq(stage_drain(reader), "d");
    world_close(w);
}
END_TEST

START_TEST(damage_to_any_byte_of_a_frame_is_reported)
{
    struct world *w = world_open(_i);
    struct stage *source = three_small_frames(w);
    const char *path = segment(source, 0);
    struct error err;
    struct buf sound = {0};
    MUST(file_load(path, COMMITTED_LENGTH, &sound, &err), err);
    struct stage *reader = stage_after(source, "reader");
    for (int at = SECOND_FRAME; at < SECOND_FRAME + SMALL_FRAME; at++) {
        char flipped = (char)(sound.data[at] ^ 1);
        overwrite(path, at, (struct slice){&flipped, 1});
        stage_start(reader);
        ck_assert(slice_equal(stage_next(reader).value, SLICE_LITERAL("a")));
        struct record record;
        ck_assert_int_eq(engine_read(reader->engine, &record, &err), -1);
        ASSERT_HAS(err.text, world_format(w, "%s is damaged at byte %d", path, SECOND_FRAME));
        stage_close(reader);
        overwrite(path, 0, buf_slice(&sound));
    }
    buf_free(&sound);
    world_close(w);
}
END_TEST

START_TEST(a_file_cut_short_is_reported)
{
    struct world *w = world_open(_i);
    struct stage *source = three_small_frames(w);
    const char *path = segment(source, 0);
    ck_assert_int_eq(truncate(path, SECOND_FRAME + 5), 0);
    const char *message = stage_failure(source);
    ASSERT_HAS(message, world_format(w, "%s is damaged: it ends at byte", path));
    message = stage_failure(stage_after(source, "reader"));
    ASSERT_HAS(message, world_format(w, "%s is damaged at byte %d", path, SECOND_FRAME));
    world_close(w);
}
END_TEST

START_TEST(a_lost_database_does_not_cost_the_segments)
{
    struct world *w = world_open(_i);
    struct stage *source = three_small_frames(w);
    struct stage *reader = stage_after(source, "reader");
    stage_start(reader);
    stage_drain(reader);
    stage_commit(reader);
    stage_close(reader);
    ck_assert_int_eq(unlink(stage_path(source, "stage.db")), 0);
    const char *message = stage_failure(reader);
    ASSERT_HAS(message, "is record 3, but the topic ends at 0");
    message = stage_failure(source);
    ASSERT_HAS(message, "restore");
    ck_assert_int_eq(size_of(segment(source, 0)), COMMITTED_LENGTH);
    world_close(w);
}
END_TEST

/* No compression makes it smaller. */
static void emit_noise(struct stage *s, size_t size)
{
    uint64_t *words = mem_zeroed(size, 1);
    uint64_t state = 1;
    for (size_t i = 0; i < size / sizeof *words; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        words[i] = state ^ state >> 32;
    }
    engine_emit(s->engine, MAIN, SLICE_NONE, (struct slice){(const char *)words, size});
    free(words);
}

START_TEST(frames_are_compressed_where_that_pays)
{
    struct world *w = world_open(_i);
    struct stage *source = three_small_frames(w);
    const char *path = segment(source, 0);
    const char *text = world_format(w, "%0*d", (int)KIB(64), 7);
    stage_start(source);
    engine_emit(source->engine, MAIN, SLICE_NONE, slice_of(text));
    stage_commit(source);
    int64_t length = size_of(path);
    ck_assert_int_lt(length, KIB(1));
    emit_noise(source, KIB(64));
    stage_commit(source);
    ck_assert_int_eq(size_of(path), length + FRAME_HEADER + 4 + 4 + KIB(64));

    struct stage *reader = stage_after(source, "reader");
    stage_start(reader);
    for (int i = 0; i < 3; i++)
        stage_next(reader);
    ck_assert(slice_equal(stage_next(reader).value, slice_of(text)));
    ck_assert_int_eq(stage_next(reader).value.size, KIB(64));
    stage_close(reader);
    overwrite(path, length - 1, SLICE_LITERAL("8"));
    const char *message = stage_failure(reader);
    ASSERT_HAS(message, world_format(w, "%s is damaged at byte %d", path, COMMITTED_LENGTH));
    world_close(w);
}
END_TEST

START_TEST(segments_roll_over)
{
    struct world *w = world_open(_i);
    struct stage *source = stage_new(w, "source");
    struct stage *early = stage_after(source, "early");
    struct stage *late = stage_after(source, "late");
    stage_start(source);
    stage_start(early);
    stage_start(late);
    stage_publish(source, "first");
    ck_assert_str_eq(stage_drain(late), "first");
    stage_commit(late);
    stage_close(late);

    for (int i = 0; i < 4; i++)
        emit_noise(source, MIB(16));
    stage_commit(source);
    for (int i = 0; i < 5; i++)
        ck_assert_int_eq(stage_next(early).offset, i);
    stage_publish(source, "a b");
    ck_assert_int_gt(size_of(segment(source, 5)), FIRST_FRAME);
    stage_restart(source);
    stage_publish(source, "c");
    ck_assert_str_eq(stage_drain(early), "a b c");
    ck_assert_str_eq(stage_tail(source, MAIN, 2), "b c");

    /* Without the first segment, a stage that has yet to read it stops. A new one reads on. */
    ck_assert_int_eq(unlink(segment(source, 0)), 0);
    const char *message = stage_failure(late);
    ASSERT_HAS(message, "no longer holds record 1");
    stage_start(late);
    stage_mend_gap(late, 5);
    struct stage *fresh = stage_after(source, "fresh");
    stage_start(fresh);
    ck_assert_str_eq(stage_drain(fresh), "a b c");
    world_close(w);
}
END_TEST

START_TEST(records_written_during_a_commit_are_not_part_of_it)
{
    struct world *w = world_open(_i);
    struct stage *source = three_small_frames(w);
    struct stage *reader = stage_after(source, "reader");
    stage_start(source);
    stage_start(reader);
    stage_emit(source, MAIN, "d");
    engine_commit(source->engine);
    emit_noise(source, MIB(1));
    while (engine_committing(source->engine))
        stage_wait(source);
    ck_assert_int_gt(size_of(segment(source, 0)), MIB(1));
    ck_assert_str_eq(stage_drain(reader), "a b c d");
    stage_restart(source);
    ck_assert_int_eq(size_of(segment(source, 0)), COMMITTED_LENGTH + SMALL_FRAME);
    stage_publish(source, "e");
    ck_assert_str_eq(stage_drain(reader), "e");
    world_close(w);
}
END_TEST

START_TEST(a_segment_begun_during_a_commit_counts_only_with_its_own)
{
    struct world *w = world_open(_i);
    struct stage *source = stage_new(w, "source");
    stage_start(source);
    for (int i = 0; i < 4; i++)
        emit_noise(source, MIB(16));
    engine_commit(source->engine);
    emit_noise(source, MIB(1));
    const char *draft = stage_path(source, "topics/_out/draft.1");
    ck_assert_int_gt(size_of(draft), MIB(1));
    stage_restart(source);
    ck_assert_int_ne(access(draft, F_OK), 0);
    ck_assert_int_ne(access(segment(source, 4), F_OK), 0);
    stage_publish(source, "a");
    ck_assert_int_eq(size_of(segment(source, 4)), SECOND_FRAME);
    ck_assert_str_eq(stage_tail(source, MAIN, 1), "a");
    world_close(w);
}
END_TEST

START_TEST(retention_commits_nothing_that_was_written_ahead)
{
    struct world *w = world_open(_i);
    struct stage *source = stage_new(w, "source");
    source->outputs[MAIN].retention = 0;
    stage_start(source);
    stage_emit(source, MAIN, "a");
    engine_commit(source->engine);
    emit_noise(source, MIB(1));
    /* The first poll after the commit finds the segment expired. */
    while (engine_committing(source->engine))
        stage_wait(source);
    ck_assert(stage_poll(source));
    source->outputs[MAIN].retention = CLOCK_NEVER;
    stage_restart(source);
    ck_assert_int_eq(size_of(segment(source, 0)), SECOND_FRAME);
    world_close(w);
}
END_TEST

static void check_both_refuse(struct stage *source, const char *path)
{
    const char *expected = world_format(source->world, "%s has format 3, but", path);
    const char *message = stage_failure(source);
    ASSERT_HAS(message, expected);
    message = stage_failure(stage_after(source, "reader"));
    ASSERT_HAS(message, expected);
}

START_TEST(a_newer_segment_is_refused)
{
    struct world *w = world_open(_i);
    struct stage *source = three_small_frames(w);
    overwrite(segment(source, 0), FORMAT_BYTE, SLICE_LITERAL("\3"));
    check_both_refuse(source, segment(source, 0));
    world_close(w);
}
END_TEST

START_TEST(a_newer_database_is_refused)
{
    struct world *w = world_open(_i);
    struct stage *source = three_small_frames(w);
    const char *path = stage_path(source, "stage.db");
    overwrite(path, SQLITE_USER_VERSION, SLICE_LITERAL("\0\0\0\3"));
    check_both_refuse(source, path);
    world_close(w);
}
END_TEST

Suite *files_suite(void)
{
    const TTest *const tests[] = {
        a_torn_tail_is_ignored_and_repaired,
        damage_to_any_byte_of_a_frame_is_reported,
        a_file_cut_short_is_reported,
        a_lost_database_does_not_cost_the_segments,
        frames_are_compressed_where_that_pays,
        segments_roll_over,
        records_written_during_a_commit_are_not_part_of_it,
        a_segment_begun_during_a_commit_counts_only_with_its_own,
        retention_commits_nothing_that_was_written_ahead,
        a_newer_segment_is_refused,
        a_newer_database_is_refused,
        NULL,
    };
    Suite *suite = suite_create("files");
    suite_add(suite, EMBEDDED, tests);
    return suite;
}
