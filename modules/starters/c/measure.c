/* Emit any number of outputs and return 0, or return 1 to fail the record. What you print goes to
 * the log. */
#include "etl.h"

/* A search does for plain words. For any JSON, link a parser such as jansson. */
static int measure(struct etl *etl, struct etl_record record, void *context)
{
    (void)context;
    const char *field = strstr(record.data, "\"word\":");
    const char *quote = field ? strchr(field + strlen("\"word\":"), '"') : NULL;
    if (!quote) {
        (void)fputs("the record has no word\n", stderr);
        return 1;
    }
    int length = (int)strcspn(quote + 1, "\"");
    if (length > 0)
        etl_emitf(etl, "{\"word\":\"%.*s\",\"length\":%d}", length, quote + 1, length);
    return 0;
}

int main(int argc, char **argv)
{
    return etl_processor(argc, argv, measure, NULL);
}
