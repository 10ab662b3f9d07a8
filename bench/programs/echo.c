/* The least that a module of the stream protocol can do: it answers each record with itself, and
 * flushes each answer. */
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    char *line = NULL;
    size_t capacity = 0;
    ssize_t length = 0;
    while ((length = getline(&line, &capacity, stdin)) > 0) {
        /* The null byte that getline() adds is the end of the answer. */
        if (fwrite(line, (size_t)length + 1, 1, stdout) != 1 || fflush(stdout) != 0)
            break;
    }
    free(line);
    return ferror(stdin) || ferror(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
