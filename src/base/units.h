/* Durations and sizes as people write them. */
#ifndef ETL_BASE_UNITS_H
#define ETL_BASE_UNITS_H

#include <stdbool.h>
#include <stdint.h>

#define KIB(n) ((n)*1024L)
#define MIB(n) (KIB(n) * 1024L)

/* 250ms, 30s, 1.5s, 5m, 2h, 7d, 1h30m, or a bare 0. */
bool units_parse_duration(const char *text, int64_t *ms);
/* 100, 100B, 512KB, 16MiB, 1.5GB. KB is 1000 bytes and KiB 1024. */
bool units_parse_size(const char *text, int64_t *bytes);

struct units_text {
    char text[32];
};

/* Rounded for people to read. */
struct units_text units_duration(int64_t ms);
struct units_text units_size(int64_t bytes);

#endif
