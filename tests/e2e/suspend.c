/* Preloaded, it acts as a Ctrl-Z that comes just as progress has been drawn. It does so once for
 * each time that a file named "suspend" is made. */
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t write(int fd, const void *data, size_t size)
{
    ssize_t count = syscall(SYS_write, fd, data, size);
    if (fd == STDERR_FILENO && memmem(data, size, "stages done", 11) && unlink("suspend") == 0)
        (void)raise(SIGTSTP);
    return count;
}
