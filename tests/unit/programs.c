/* What a stage's output does not show of programs. tests/e2e/test_relations.py checks results. */
#include "unit.h"

#include "base/field.h"
#include "base/jscan.h"
#include "base/jwalk.h"
#include "base/units.h"
#include "sql/fields.h"
#include "sql/parse.h"
#include "sql/program.h"

#include <errno.h>
#include <stdlib.h>

static void check_fields(struct fields *f, const char *const *paths, size_t count,
                         struct slice record)
{
    struct slice found[8];
    bool is_json = fields_read(f, record, found);
    ck_assert_int_eq(is_json, jscan_valid(record));
    for (size_t i = 0; is_json && i < count; i++) {
        struct slice wanted = field_find(jwalk_trim(record), slice_of(paths[i]));
        if (found[i].data != wanted.data || found[i].size != wanted.size)
            ck_abort_msg("%s in %.*s", paths[i], (int)record.size, record.data);
    }
}

START_TEST(several_fields_are_found_as_each_alone_is)
{
    static const char *const paths[] = {"a", "b", "a.0", "a.b", "b.1.0", "0"};
    static const char *const names[] = {"\"a\"", "\"b\" ", " \"a.b\"", "\"\\u0061\"", "\"\""};
    struct fields *f = fields_new(paths, COUNT_OF(paths));
    struct buf record = {0};
    for (uint64_t round = 0, seed = 1; round < 20000; round++) {
        record.size = 0;
        for (size_t i = 0, count = 1 + chance(&seed, 4); i < count; i++) {
            buf_format(&record, "%c%s:", i ? ',' : '{', names[chance(&seed, COUNT_OF(names))]);
            random_json(&record, &seed, 2);
        }
        buf_add_byte(&record, '}');
        if (round % 2)
            damage(&record, &seed);
        check_fields(f, paths, COUNT_OF(paths), buf_slice(&record));
    }
    for (int depth = JSCAN_MAX_DEPTH - 1; depth <= JSCAN_MAX_DEPTH; depth++) {
        record.size = 0;
        buf_format(&record, "{\"a\":");
        for (int i = 0; i < 2 * depth; i++)
            buf_add_byte(&record, i < depth ? '[' : ']');
        buf_add_byte(&record, '}');
        check_fields(f, paths, COUNT_OF(paths), buf_slice(&record));
    }
    buf_free(&record);
    fields_free(f);
}
END_TEST

#ifdef HAVE_PG_QUERY

enum {
    RECORDS = 20000
};

static const char *const texts[] = {
    "SELECT count(*) AS n FROM a JOIN b ON a.k = b.k WHERE a.k < 10",
    "SELECT count(*) AS n FROM b y, a x WHERE y.k = x.k",
    "SELECT count(*) AS n FROM a p JOIN b q ON q.k = p.k AND p.k < 10",
};

struct trial {
    struct statement *statements[COUNT_OF(texts)];
    struct program *program;
    struct buf rows;
};

static void begin(struct trial *t, struct program_limits limits)
{
    *t = (struct trial){0};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct sql_error err;
        struct statement *s = t->statements[i] =
            sql_parse(texts[i], &(struct sql_catalog){0}, &err);
        ck_assert_msg(s, "%s", err.error.text);
        for (size_t j = 0; j < s->scan_count; j++)
            s->scans[j]->scan.source = s->scans[j]->scan.table[0] == 'b';
    }
    t->program =
        program_new((const struct statement *const *)t->statements, COUNT_OF(texts), limits);
}

static bool feed(const struct trial *t, struct error *err)
{
    struct buf record = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < (size_t)2 * RECORDS; i++) {
        record.size = 0;
        buf_format(&record, "{\"k\":%zu}", i / 2);
        ok = program_add(t->program, i % 2, buf_slice(&record), NULL, err) > 0;
    }
    buf_free(&record);
    return ok;
}

static void end(struct trial *t)
{
    program_free(t->program);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        statement_free(t->statements[i]);
    buf_free(&t->rows);
}

static bool keep_row(void *context, size_t statement, struct slice row)
{
    buf_format(&((struct trial *)context)->rows, "%zu%.*s", statement, (int)row.size, row.data);
    return true;
}

static bool refuse_row(void *context, size_t statement, struct slice row)
{
    return !keep_row(context, statement, row);
}

static bool is_not_first(void *context, size_t statement)
{
    (void)context;
    return statement > 0;
}

START_TEST(a_join_is_shared_however_it_is_written)
{
    struct trial t;
    begin(&t, (struct program_limits){MIB(1), NULL});
    json_t *sharing = program_sharing(t.program, (const char *[]){"a", "b"});
    char *text = json_dumps(sharing, JSON_COMPACT);
    ck_assert_str_eq(text,
                     "[{\"work\":\"read\",\"detail\":\"a\",\"statements\":[0,1,2]},"
                     "{\"work\":\"read\",\"detail\":\"b\",\"statements\":[0,1,2]},"
                     "{\"work\":\"join\",\"detail\":\"a.k = b.k\",\"statements\":[0,1,2]},"
                     "{\"work\":\"filter\",\"detail\":\"k < 10\",\"statements\":[0,2]},"
                     "{\"work\":\"aggregate\",\"detail\":\"count(*)\",\"statements\":[0,2]}]");
    free(text);
    json_decref(sharing);
    end(&t);
}
END_TEST

START_TEST(neither_giving_up_nor_ending_a_run_spoils_shared_work)
{
    struct trial t;
    struct error err;
    begin(&t, (struct program_limits){_i ? KIB(64) : MIB(64), "/tmp"});
    ck_assert(feed(&t, &err));
    ck_assert(
        !program_run(t.program, NULL, &(struct audience){.row = refuse_row, .context = &t}, &err));
    ck_assert_int_eq(err.code, ECANCELED);
    ck_assert(feed(&t, &err));
    struct audience audience = {.row = keep_row, .goes_on = is_not_first, .context = &t};
    ck_assert(program_run(t.program, NULL, &audience, &err));
    assert_slice(buf_slice(&t.rows), "0{\"n\":10}1{\"n\":20000}2{\"n\":10}");
    end(&t);
}
END_TEST

START_TEST(rows_beyond_the_memory_need_the_folder)
{
    struct trial t;
    struct error err;
    begin(&t, (struct program_limits){KIB(64), "/dev/null/folder"});
    ck_assert(!feed(&t, &err));
    ck_assert_str_eq(err.text, "cannot keep the rows that do not fit in memory: cannot make a file "
                               "in /dev/null/folder: Not a directory");
    end(&t);
}
END_TEST

#endif

TCase *program_tests(void)
{
    TCase *tests = tcase_create("programs");
    tcase_add_test(tests, several_fields_are_found_as_each_alone_is);
#ifdef HAVE_PG_QUERY
    tcase_add_test(tests, a_join_is_shared_however_it_is_written);
    tcase_add_loop_test(tests, neither_giving_up_nor_ending_a_run_spoils_shared_work, 0, 2);
    tcase_add_test(tests, rows_beyond_the_memory_need_the_folder);
#endif
    return tests;
}
