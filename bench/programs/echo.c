/* The least that a module on the C library can do: it answers each record with itself. */
#include "etl.h"

static int echo(struct etl *etl, struct etl_record record, void *context)
{
    (void)context;
    etl_emit(etl, record.data, record.size);
    return 0;
}

int main(int argc, char **argv)
{
    return etl_processor(argc, argv, echo, NULL);
}
