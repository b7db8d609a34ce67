/* Builds text in a fixed buffer, so that reports need no allocation. What overflows is cut. */
#pragma once

#include "base/util.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

struct text {
    char *data;
    size_t capacity, length;
};

struct text text_over(char *buffer, size_t capacity);
#define TEXT_OVER(array) text_over(array, sizeof(array))

PRINTF_LIKE(2) void text_add(struct text *text, const char *format, ...);
__attribute__((format(printf, 2, 0))) void text_add_list(struct text *text, const char *format,
                                                         va_list arguments);

/* Adds "rank 2" or "ranks 0-1,3" for the r < size with chosen[r]; a long list ends with a count. */
void text_add_ranks(struct text *text, const bool *chosen, int size);

/* The same for `count` ranks, of which `chosen` need only have those that are shown. */
enum { MAX_RANGES_SHOWN = 12 };
void text_add_first_ranks(struct text *text, const bool *chosen, int size, int count);

/* The same in every process. NULL is as empty. */
uint64_t text_hash(const char *string);
