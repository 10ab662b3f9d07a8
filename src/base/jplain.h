/* The innermost loop of reading JSON. */
#ifndef ETL_BASE_JPLAIN_H
#define ETL_BASE_JPLAIN_H

#include "base/buf.h"

#include <endian.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Skips ASCII that stands for itself in a string, many bytes at a time. */
static inline const char *jplain_skip(const char *at, const char *end)
{
#ifdef __SSE2__
    for (; end - at >= 16; at += 16) {
        __m128i bytes = _mm_loadu_si128((const void *)at);
        /* The comparison is signed, so it takes bytes beyond ASCII too. */
        __m128i special = _mm_cmplt_epi8(bytes, _mm_set1_epi8(' ')) |
                          _mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')) |
                          _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'));
        unsigned mask = (unsigned)_mm_movemask_epi8(special);
        if (mask)
            return at + __builtin_ctz(mask);
    }
#endif
    const uint64_t ones = 0x0101010101010101;
    for (uint64_t word = 0; end - at >= 8; at += 8) {
        memcpy(&word, at, sizeof word);
        word = le64toh(word);
        /* A borrow can flag a byte wrongly, but only above one that is flagged rightly. */
        uint64_t special = (((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones) |
                            (word - ones * ' ') | word) &
                           ones * 0x80;
        if (special)
            return at + __builtin_ctzll(special) / 8;
    }
    while (at < end && (signed char)*at >= ' ' && *at != '"' && *at != '\\')
        at++;
    return at;
}

#endif
