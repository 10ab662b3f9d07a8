/* Turns a function into an etlctl module. Copy this file beside yours; see etl-module(7).
 *
 *     #include "etl.h"
 *
 *     static int measure(struct etl *etl, struct etl_record record, void *context)
 *     {
 *         etl_emitf(etl, "{\"length\":%zu}", record.size);
 *         return 0;
 *     }
 *
 *     int main(int argc, char **argv)
 *     {
 *         return etl_processor(argc, argv, measure, NULL);
 *     }
 *
 * Outside etlctl, the module reads the files that it is given, or stdin, and prints plain lines.
 * It needs C11 and POSIX. Once it is serving, what the program prints goes to stderr. */
#ifndef ETL_H
#define ETL_H

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct etl;

/* A NUL follows the bytes. The function may change them, and may not keep them. */
struct etl_record {
    char *data;
    size_t size;
};

/* A function returns 0, or else the status that the module is to exit with. Then nothing that it
 * emitted for the record counts. ETL_RETRY says that the trouble will pass, and blames no record.
 */
enum {
    ETL_RETRY = 75
};

typedef int etl_processor_fn(struct etl *etl, struct etl_record record, void *context);
typedef int etl_sink_fn(const struct etl_record *records, size_t count, void *context);

/* Both serve to the end of the input, and give the status for main() to return. */
static inline int etl_processor(int argc, char **argv, etl_processor_fn *fn, void *context);
static inline int etl_sink(int argc, char **argv, etl_sink_fn *fn, void *context);

/* Each adds one output. One that holds a marker of the protocol fails the record. */
static inline void etl_emit(struct etl *etl, const void *data, size_t size);
#ifdef __GNUC__
__attribute__((format(printf, 2, 3)))
#endif
static inline void
etl_emitf(struct etl *etl, const char *format, ...);

/* The rest is private. */

enum {
    ETL_HOLD_MS_ = 50,
    ETL_READ_SIZE_ = 1 << 18,
    ETL_CANNOT_RUN_ = 126, /* blames no record */
};

struct etl_bytes_ {
    char *data;
    size_t size, capacity;
};

struct etl_marker_ {
    char data[64];
    size_t size;
};

struct etl {
    etl_processor_fn *process;
    etl_sink_fn *store;
    void *context;
    bool alone, stream, line;
    struct etl_marker_ eom, eop;
    int output;
    struct etl_bytes_ in, out, batch;
    size_t complete; /* bytes of `out` that are whole answers */
    size_t emitted;  /* outputs of this record */
    const char *fault;
    long long since;
};

static inline int etl_fail_(int status, const char *what, const char *detail)
{
    (void)fprintf(stderr, "etl: %s%s%s\n", what, detail ? ": " : "", detail ? detail : "");
    return status;
}

static inline char *etl_reserve_(struct etl_bytes_ *b, size_t extra)
{
    if (!b->data || b->capacity - b->size < extra) {
        b->capacity = 2 * b->size + extra + 1;
        char *larger = (char *)realloc(b->data, b->capacity);
        if (!larger)
            exit(etl_fail_(1, "out of memory", NULL));
        b->data = larger;
    }
    return b->data + b->size;
}

static inline void etl_add_(struct etl_bytes_ *b, const void *data, size_t size)
{
    if (size > 0)
        memcpy(etl_reserve_(b, size), data, size);
    b->size += size;
}

static inline char *etl_find_(char *at, const char *end, const struct etl_marker_ *m)
{
    for (; m->size > 0 && (size_t)(end - at) >= m->size; at++) {
        at = (char *)memchr(at, m->data[0], (size_t)(end - at) - m->size + 1);
        if (!at || m->size == 1 || memcmp(at, m->data, m->size) == 0)
            return at;
    }
    return NULL;
}

static inline long long etl_now_(void)
{
    struct timespec now = {0, 0};
    (void)timespec_get(&now, TIME_UTC); /* a wrong time only moves a flush */
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/* Writes the whole answers, and drops any other. */
static inline int etl_flush_(struct etl *etl)
{
    size_t size = etl->complete;
    etl->out.size = etl->complete = 0;
    for (size_t done = 0; done < size;) {
        ssize_t count = write(etl->output, etl->out.data + done, size - done);
        if (count < 0 && errno != EINTR)
            return etl_fail_(ETL_RETRY, "cannot write to stdout", strerror(errno));
        done += count < 0 ? 0 : (size_t)count;
    }
    etl->since = etl_now_();
    return 0;
}

static inline void etl_end_output_(struct etl *etl, size_t start)
{
    etl_add_(&etl->out, etl->eom.data, etl->eom.size);
    char *output = etl->out.data + start;
    const char *end = etl->out.data + etl->out.size;
    if (!etl->alone && (etl_find_(output, end - 1, &etl->eom) || etl_find_(output, end, &etl->eop)))
        etl->fault = "an output holds a marker of the protocol; set 'eom' and 'eop' to other bytes";
    etl->emitted++;
}

static inline void etl_emit(struct etl *etl, const void *data, size_t size)
{
    size_t start = etl->out.size;
    etl_add_(&etl->out, data, size);
    etl_end_output_(etl, start);
}

static inline void etl_emitf(struct etl *etl, const char *format, ...)
{
    size_t start = etl->out.size;
    for (size_t room = 256;;) {
        char *at = etl_reserve_(&etl->out, room);
        room = etl->out.capacity - start;
        va_list args;
        va_start(args, format);
        int size = vsnprintf(at, room, format, args);
        va_end(args);
        if (size < 0) {
            etl->fault = "an output cannot be formatted";
            return;
        }
        if ((size_t)size < room) {
            etl->out.size += (size_t)size;
            etl_end_output_(etl, start);
            return;
        }
        room = (size_t)size + 1;
    }
}

static inline int etl_answer_(struct etl *etl, struct etl_record record)
{
    etl->emitted = 0;
    int status = etl->process(etl, record, etl->context);
    if (status != 0)
        return status;
    if (etl->fault)
        return etl_fail_(1, etl->fault, NULL);
    if (etl->line && etl->emitted > 1)
        return etl_fail_(ETL_CANNOT_RUN_, "'protocol: line' allows one output a record; remove it",
                         NULL);
    if (etl->line && etl->emitted == 0)
        etl_add_(&etl->out, "\n", 1);
    etl_add_(&etl->out, etl->eop.data, etl->eop.size);
    etl->complete = etl->out.size;
    return llabs(etl_now_() - etl->since) > ETL_HOLD_MS_ ? etl_flush_(etl) : 0;
}

static inline int etl_store_(struct etl *etl)
{
    size_t count = etl->batch.size / sizeof(struct etl_record);
    etl->batch.size = 0;
    int status = etl->store((struct etl_record *)(void *)etl->batch.data, count, etl->context);
    if (status != 0)
        return status;
    if (etl->stream)
        etl_add_(&etl->out, "\x06", 1);
    for (size_t i = 0; etl->line && i < count; i++)
        etl_add_(&etl->out, "\n", 1);
    etl->complete = etl->out.size;
    return 0;
}

/* Deals with the whole records in the input, the last `fresh` bytes of which are new. */
static inline int etl_take_(struct etl *etl, size_t fresh)
{
    char *at = etl->in.data;
    const char *end = at + etl->in.size;
    bool is_batch = etl->store && etl->stream;
    if (is_batch && (etl->in.size < 2 || memcmp(end - 2, "\0\n", 2) != 0))
        return 0;
    end -= is_batch ? 2 : 0;
    size_t searched = etl->in.size - fresh;
    char *from = at + (is_batch || searched < etl->eom.size ? 0 : searched - etl->eom.size);
    int status = 0;
    etl->since = etl_now_();
    for (char *mark = NULL; status == 0 && (mark = etl_find_(from, end, &etl->eom)); from = at) {
        struct etl_record record = {at, (size_t)(mark - at)};
        *mark = '\0';
        at = mark + etl->eom.size;
        if (etl->alone && record.size == 0)
            continue;
        if (etl->store)
            etl_add_(&etl->batch, &record, sizeof record);
        else
            status = etl_answer_(etl, record);
    }
    if (etl->batch.size > 0)
        status = etl_store_(etl);
    etl->in.size = is_batch ? 0 : (size_t)(end - at);
    if (at != etl->in.data)
        memmove(etl->in.data, at, etl->in.size);
    int flushed = etl_flush_(etl);
    return status != 0 ? status : flushed;
}

static inline int etl_read_(struct etl *etl, int fd, const char *name)
{
    int status = fd < 0 ? etl_fail_(1, name, strerror(errno)) : 0;
    for (ssize_t count = 1; status == 0 && count != 0;) {
        count = read(fd, etl_reserve_(&etl->in, ETL_READ_SIZE_), ETL_READ_SIZE_);
        if (count > 0) {
            etl->in.size += (size_t)count;
            status = etl_take_(etl, (size_t)count);
        } else if (count < 0 && errno != EINTR) {
            status = etl_fail_(1, name, strerror(errno));
        }
    }
    if (status == 0 && etl->alone) {
        etl_add_(&etl->in, "\n", 1);
        status = etl_take_(etl, 1);
    }
    if (fd >= 0)
        (void)close(fd); /* it was only read */
    return status;
}

static inline void etl_read_marker_(struct etl_marker_ *m, const char *variable, const char *usual)
{
    const char *hex = variable ? getenv(variable) : NULL;
    for (hex = hex ? hex : usual; hex[0] && hex[1] && m->size < sizeof m->data; hex += 2) {
        const char digits[] = {hex[0], hex[1], '\0'};
        m->data[m->size++] = (char)strtol(digits, NULL, 16);
    }
}

/* Gives what keeps the module from serving its stage, or NULL. */
static inline const char *etl_configure_(struct etl *etl)
{
    const char *protocol = getenv("ETL_PROTOCOL");
    const char *role = getenv("ETL_ROLE");
    protocol = protocol && *protocol ? protocol : "source";
    etl->alone = strcmp(protocol, "source") == 0;
    etl->stream = strcmp(protocol, "stream") == 0;
    etl->line = strcmp(protocol, "line") == 0;
    etl_read_marker_(&etl->eom, etl->stream ? "ETL_EOM" : NULL, "0a");
    if (etl->stream)
        etl_read_marker_(&etl->eop, "ETL_EOP", "00");
    if (!etl->alone && !etl->stream && !etl->line && strcmp(protocol, "pipe") != 0)
        return "this library does not speak the stage's protocol; use 'protocol: stream'";
    if (!etl->alone && role && strcmp(role, etl->store ? "sink" : "processor") != 0)
        return etl->store ? "the module is a sink, but its stage is not; move it to 'sinks:'"
                          : "the module is a processor, but its stage is not; move it to "
                            "'processors:'";
    return etl->eom.size ? NULL : "records cannot be told apart with an empty 'eom'; remove it";
}

/* A copy of the descriptor that child processes do not get; or -1. */
static inline int etl_claim_(int fd, int replacement)
{
    int copy = dup(fd);
    if (copy >= 0 && (fcntl(copy, F_SETFD, FD_CLOEXEC) < 0 || dup2(replacement, fd) < 0)) {
        (void)close(copy); /* nothing was written */
        return -1;
    }
    return copy;
}

static inline int etl_serve_(struct etl *etl, int argc, char **argv)
{
    const char *refusal = etl_configure_(etl);
    if (refusal)
        return etl_fail_(ETL_CANNOT_RUN_, refusal, NULL);
    etl->output = etl_claim_(STDOUT_FILENO, STDERR_FILENO);
    if (etl->output < 0)
        return etl_fail_(ETL_CANNOT_RUN_, "cannot take over stdout", strerror(errno));
    /* What was printed before, and is still in the buffer, goes to stderr too. */
    (void)fflush(stdout);
    (void)setvbuf(stdout, NULL, _IONBF, 0);
    int status = 0;
    if (etl->alone && argc > 1) {
        for (int i = 1; status == 0 && i < argc; i++)
            status = etl_read_(etl, open(argv[i], O_RDONLY), argv[i]);
    } else {
        int nothing = open("/dev/null", O_RDONLY);
        int input = etl_claim_(STDIN_FILENO, nothing);
        status = etl_read_(etl, input, "cannot read stdin");
        if (nothing >= 0)
            (void)close(nothing);
    }
    if (close(etl->output) < 0 && status == 0)
        status = etl_fail_(1, "cannot write to stdout", strerror(errno));
    free(etl->in.data);
    free(etl->out.data);
    free(etl->batch.data);
    /* Only the low byte of a status reaches etlctl, and a failure must not look like success. */
    return status % 256 == 0 && status != 0 ? 1 : status;
}

static inline int etl_processor(int argc, char **argv, etl_processor_fn *fn, void *context)
{
    struct etl etl = {.process = fn, .context = context};
    return etl_serve_(&etl, argc, argv);
}

static inline int etl_sink(int argc, char **argv, etl_sink_fn *fn, void *context)
{
    struct etl etl = {.store = fn, .context = context};
    return etl_serve_(&etl, argc, argv);
}

#endif
