/* Usage: lockstep MODULE [ARGUMENT...] <input >output
 *
 * The bare way to drive a module of the stream protocol: hand it a record, wait for the answer, and
 * repeat. A record costs one write and one read. Nothing is stored or synced. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FILE_BUFFER = 1 << 16
};

struct module {
    pid_t pid;
    FILE *requests;
    FILE *answers;
};

static struct module start_module(char **argv)
{
    int in[2];
    int out[2];
    if (pipe2(in, O_CLOEXEC) != 0 || pipe2(out, O_CLOEXEC) != 0)
        err(EXIT_FAILURE, "cannot make a pipe");
    pid_t pid = fork();
    if (pid < 0)
        err(EXIT_FAILURE, "cannot fork");
    if (pid == 0) {
        if (dup2(in[0], STDIN_FILENO) >= 0 && dup2(out[1], STDOUT_FILENO) >= 0)
            execvp(argv[0], argv);
        err(EXIT_FAILURE, "cannot run %s", argv[0]);
    }
    close(in[0]);
    close(out[1]);
    struct module module = {pid, fdopen(in[1], "w"), fdopen(out[0], "r")};
    if (!module.requests || !module.answers)
        err(EXIT_FAILURE, "cannot open a pipe");
    return module;
}

static void drive(const struct module *module)
{
    char *text = NULL;
    size_t capacity = 0;
    ssize_t length = 0;
    while ((length = getline(&text, &capacity, stdin)) > 0) {
        if (fwrite(text, (size_t)length, 1, module->requests) != 1 || fflush(module->requests) != 0)
            err(EXIT_FAILURE, "cannot write to the module");
        length = getdelim(&text, &capacity, '\0', module->answers);
        if (length < 1 || text[length - 1] != '\0')
            errx(EXIT_FAILURE, "the module ended without an answer");
        size_t size = (size_t)length - 1;
        if (fwrite(text, 1, size, stdout) != size)
            err(EXIT_FAILURE, "cannot write the output");
    }
    free(text);
    if (ferror(stdin) || fflush(stdout) != 0)
        err(EXIT_FAILURE, "cannot read the input or write the output");
}

int main(int argc, char **argv)
{
    static char buffers[2][FILE_BUFFER];
    if (argc < 2)
        errx(EXIT_FAILURE, "usage: lockstep MODULE [ARGUMENT...]");
    if (setvbuf(stdin, buffers[0], _IOFBF, FILE_BUFFER) != 0 ||
        setvbuf(stdout, buffers[1], _IOFBF, FILE_BUFFER) != 0)
        errx(EXIT_FAILURE, "cannot set buffers");

    struct module module = start_module(argv + 1);
    drive(&module);
    int status = 0;
    if (fclose(module.requests) != 0 || waitpid(module.pid, &status, 0) < 0 || status != 0)
        errx(EXIT_FAILURE, "the module failed");
    return EXIT_SUCCESS;
}
