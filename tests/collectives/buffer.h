/* A buffer between guard bytes, with host copies of what it holds before and after a call. */
#pragma once

#include "memory.h"

#include <stdint.h>

enum { GUARD = 64 };

/* Each of the four pointers has GUARD bytes before it, and as many after its `bytes`. */
struct buffer {
    enum memory memory;
    bool is_from_arena;
    size_t bytes, skew;
    unsigned char *data;            /* for the library; `skew` bytes past an aligned address */
    unsigned char *before, *wanted; /* filled with the same noise at first */
    unsigned char *got;
};

/* While `room` is set, it gives the host buffers whose bits are set in `turns`, the lowest first.
 */
extern struct buffer_arena {
    char *room;
    size_t bytes;
    unsigned turns;
} buffer_arena;

struct buffer buffer_make(enum memory memory, size_t bytes, size_t skew);
void buffer_free(struct buffer *buffer);

/* Copies `before` to `data`, in the order of `stream`. */
void buffer_load(const struct buffer *buffer, void *stream);

/* Copies `data` to `got`, after the work on `stream`. */
void buffer_fetch(const struct buffer *buffer, void *stream);

/* The first offset at which `got` is not `wanted`, negative in the front guard; or NO_DIFFERENCE.
 */
#define NO_DIFFERENCE PTRDIFF_MAX
ptrdiff_t buffer_difference(const struct buffer *buffer);
