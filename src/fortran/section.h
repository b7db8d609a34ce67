/* A Fortran scalar, array or array section, whose elements may lie apart in memory. */
#pragma once

#include "cohort.h"

#include FORTRAN_BINDING_HEADER
#include <stdbool.h>

enum { MAX_AXES = 15 }; /* the standard's highest rank */

struct section {
    char *first;
    size_t count, element_bytes;
    cohort_type type;
    const char *flaw; /* NULL, or why it cannot be used: a sentence without its subject */
    /* Runs of `run_bytes` adjacent bytes repeat along the axes. With no axis it is contiguous. */
    size_t run_bytes;
    int axis_count;
    struct {
        ptrdiff_t extent, step;
    } axes[MAX_AXES];
};

/* An array that is not allocated is empty. Types that cohort does not know become bytes. */
void section_describe(struct section *section, const CFI_cdesc_t *array);

/* Both take the elements in Fortran's order. */
void section_pack(const struct section *section, void *packed);
void section_unpack(const struct section *section, const void *packed);

/* Of a one-dimensional array. One that is not allocated is empty. */
static inline int list_length(const CFI_cdesc_t *list)
{
    return list->base_addr && list->dim[0].extent > 0 ? (int)list->dim[0].extent : 0;
}

static inline const void *list_item(const CFI_cdesc_t *list, int index)
{
    return (char *)list->base_addr + index * list->dim[0].sm;
}

bool array_is_logical(const CFI_cdesc_t *array);

/* Element `index` of a scalar or a one-dimensional array; false unless it is an integer. */
bool array_read_integer(const CFI_cdesc_t *array, size_t index, int64_t *value);
