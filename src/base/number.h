/* Whole numbers in variables, options and host files: digits only, with no sign or spaces. */
#pragma once

#include <limits.h>

/* Reads the digits at `*cursor` and moves past them. -1 if there are none, or too many. */
static inline int number_take(const char **cursor)
{
    const char *digit = *cursor;
    long long value = 0;
    for (; *digit >= '0' && *digit <= '9'; digit++) {
        value = value * 10 + (*digit - '0');
        if (value > INT_MAX)
            return -1;
    }
    if (digit == *cursor)
        return -1;
    *cursor = digit;
    return (int)value;
}

/* -1 unless all of `text`, which may be NULL, is a number. */
static inline int number_of(const char *text)
{
    const int value = text ? number_take(&text) : -1;
    return value >= 0 && *text == '\0' ? value : -1;
}
