/* Usage: prepared URL QUERY <keys >values
 *
 * The bare way to look records up: run a prepared query with each line as $1, wait for its one
 * value, and print that. Nothing is parsed, stored or synced. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef HAVE_LIBPQ
#include <libpq-fe.h>

static void look_up(PGconn *connection, const char *key)
{
    PGresult *result = PQexecPrepared(connection, "lookup", 1, &key, NULL, NULL, 0);
    if (PQresultStatus(result) != PGRES_TUPLES_OK)
        errx(EXIT_FAILURE, "cannot look up %s: %s", key, PQerrorMessage(connection));
    if (PQntuples(result) != 1 || PQnfields(result) != 1)
        errx(EXIT_FAILURE, "there is not exactly one value for %s", key);
    if (puts(PQgetvalue(result, 0, 0)) == EOF)
        err(EXIT_FAILURE, "cannot write the output");
    PQclear(result);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(EXIT_FAILURE, "usage: prepared URL QUERY");
    PGconn *connection = PQconnectdb(argv[1]);
    if (PQstatus(connection) != CONNECTION_OK)
        errx(EXIT_FAILURE, "cannot connect: %s", PQerrorMessage(connection));
    PGresult *result = PQprepare(connection, "lookup", argv[2], 1, NULL);
    if (PQresultStatus(result) != PGRES_COMMAND_OK)
        errx(EXIT_FAILURE, "cannot prepare the query: %s", PQerrorMessage(connection));
    PQclear(result);

    char *key = NULL;
    size_t capacity = 0;
    while (getline(&key, &capacity, stdin) > 0) {
        key[strcspn(key, "\n")] = '\0';
        look_up(connection, key);
    }
    free(key);
    PQfinish(connection);
    if (ferror(stdin) || fflush(stdout) != 0)
        err(EXIT_FAILURE, "cannot read the input or write the output");
    return EXIT_SUCCESS;
}
#else
int main(void)
{
    errx(EXIT_FAILURE, "this was built without libpq; install libpq-dev and configure again");
}
#endif
