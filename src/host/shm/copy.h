/* Copies into and out of shared memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

enum { COPY_LARGE = 2048 };

/* Taking a line back from a reader in another cache can cost more than writing past the caches.
 * Which is cheaper depends on where the ranks run just now, so a writer keeps trying both. Readers
 * cannot tell, so the ranks need not agree. Start it zeroed. */
struct copy_tuner {
    int rest; /* copies until the next trial */
    int votes_for_streaming;
};

/* These three take at least COPY_LARGE bytes. The second writes past the caches. */
void copy_large(char *to, const char *from, size_t bytes);
void copy_streaming(char *to, const char *from, size_t bytes);
void copy_large_for_peers(struct copy_tuner *tuner, char *to, const char *from, size_t bytes);

/* May the caller write the next `bytes` for peers piece by piece, instead of through a copy? That
 * is up to five times slower where a distant core has read the lines. */
bool copy_can_be_skipped(struct copy_tuner *tuner, size_t bytes);

static inline void copy_bytes(void *to, const void *from, size_t bytes)
{
    if (bytes < COPY_LARGE)
        memcpy(to, from, bytes);
    else
        copy_large(to, from, bytes);
}

/* Starts taking a line back from its readers, ahead of a write. */
static inline void copy_reclaim_line(const char *line)
{
#ifdef __x86_64__
    /* The builtin would need -mprfchw. Processors without it take it as a no-op. */
    __asm__("prefetchw %0" : : "m"(*line));
#else
    __builtin_prefetch(line, 1);
#endif
}

/* For data that only other ranks will read. A release store then publishes it as usual. */
static inline void copy_for_peers(struct copy_tuner *tuner, void *to, const void *from,
                                  size_t bytes)
{
    if (bytes < COPY_LARGE)
        memcpy(to, from, bytes);
    else
        copy_large_for_peers(tuner, to, from, bytes);
}
