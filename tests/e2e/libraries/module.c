/* The C module of test_libraries.py, which says what it must do. */
#include "etl.h"

#include <poll.h>

static bool is(struct etl_record record, const char *word)
{
    return strcmp(record.data, word) == 0;
}

static int go_wrong(void)
{
    (void)fputs("it went wrong\n", stderr);
    return 1;
}

static int text(struct etl *etl, struct etl_record record, void *context)
{
    (void)context;
    if (is(record, "print"))
        puts("a stray print");
    if (is(record, "slow"))
        (void)poll(NULL, 0, 150);
    if (!is(record, "none"))
        etl_emitf(etl, "%s", is(record, "newline") ? "a\nb" : record.data);
    if (is(record, "twice"))
        etl_emit(etl, record.data, record.size);
    return is(record, "fail") ? go_wrong() : is(record, "later") ? ETL_RETRY : 0;
}

static int store(const struct etl_record *records, size_t count, void *context)
{
    for (size_t i = 0; i < count; i++)
        if (is(records[i], "fail"))
            return go_wrong();
    puts("a stray print");
    FILE *file = fopen(context, "a");
    if (!file)
        return 1;
    bool ok = true;
    for (size_t i = 0; i <= count; i++)
        ok &= fprintf(file, "%s\n", i < count ? records[i].data : "--") > 0;
    return fclose(file) != 0 || !ok;
}

int main(int argc, char **argv)
{
    if (getenv("ETL_STAGE"))
        puts("starting");
    const char *mode = getenv("MODE");
    return mode && strcmp(mode, "sink") == 0 ? etl_sink(argc, argv, store, "stored.txt")
                                             : etl_processor(argc, argv, text, NULL);
}
