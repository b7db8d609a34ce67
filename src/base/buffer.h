/* Memory that only grows, so that repeated calls allocate nothing. */
#pragma once

#include "base/error.h"

#include <stdlib.h>

struct buffer {
    void *data;
    size_t capacity;
};

static inline cohort_status fail_for_memory(size_t bytes)
{
    return FAIL(COHORT_ERR_MEMORY, "could not allocate %zu bytes", bytes);
}

/* calloc, which sets the error if it gives NULL. */
static inline void *allocate(size_t count, size_t size)
{
    void *data = calloc(count, size);
    if (!data)
        fail_for_memory(count * size);
    return data;
}

/* Collective: an error on all ranks if the allocation has failed on any. */
static inline cohort_status agree_on_allocation(const void *data, MPI_Comm comm)
{
    const cohort_status status = error_agree(data ? COHORT_OK : COHORT_ERR_MEMORY, comm);
    return data ? status : COHORT_ERR_MEMORY;
}

/* Keeps the contents. */
static inline cohort_status buffer_reserve(struct buffer *buffer, size_t bytes)
{
    if (buffer->data && bytes <= buffer->capacity)
        return COHORT_OK;
    const size_t capacity = max_size(max_size(bytes, 256), 2 * buffer->capacity);
    void *data = realloc(buffer->data, capacity);
    if (!data)
        return fail_for_memory(capacity);
    *buffer = (struct buffer){data, capacity};
    return COHORT_OK;
}

static inline void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){NULL, 0};
}

/* A group keeps room in its lists for a block to and from 256 peers, and no more. */
enum { KEPT_ENTRIES = 2 * 256 };

/* Gives back what one huge call took. */
static inline void buffer_trim(struct buffer *buffer, size_t max_kept)
{
    if (buffer->capacity > max_kept)
        buffer_free(buffer);
}
