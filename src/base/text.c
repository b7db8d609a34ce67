#include "base/text.h"

#include <stdio.h>

struct text text_over(char *buffer, size_t capacity)
{
    buffer[0] = '\0';
    return (struct text){.data = buffer, .capacity = capacity};
}

void text_add_list(struct text *text, const char *format, va_list arguments)
{
    const size_t room = text->capacity - text->length;
    const int wanted = vsnprintf(text->data + text->length, room, format, arguments);
    if (wanted > 0)
        text->length += min_size((size_t)wanted, room - 1);
}

void text_add(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_add_list(text, format, arguments);
    va_end(arguments);
}

void text_add_ranks(struct text *text, const bool *chosen, int size)
{
    int count = 0;
    for (int rank = 0; rank < size; rank++)
        count += chosen[rank];
    text_add_first_ranks(text, chosen, size, count);
}

void text_add_first_ranks(struct text *text, const bool *chosen, int size, int count)
{
    text_add(text, count == 1 ? "rank " : "ranks ");
    int unlisted = count;
    int ranges = 0;
    for (int rank = 0; rank < size && ranges < MAX_RANGES_SHOWN; rank++) {
        if (!chosen[rank])
            continue;
        const int first = rank;
        while (rank + 1 < size && chosen[rank + 1])
            rank++;
        text_add(text, "%s%d", ranges++ ? "," : "", first);
        if (rank > first)
            text_add(text, "-%d", rank);
        unlisted -= rank - first + 1;
    }
    if (unlisted > 0)
        text_add(text, " and %d more", unlisted);
}

uint64_t text_hash(const char *string)
{
    uint64_t hash = 0;
    for (; string && *string; string++)
        hash = hash * 131 + (unsigned char)*string;
    return hash;
}
