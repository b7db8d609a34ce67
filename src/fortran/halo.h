/* type(cohort_halo) and type(cohort_field). Both are all zero until they are set. */
#pragma once

#include "fortran/binding.h"

#include <assert.h>

struct shape {
    int rank;
    size_t extents[MAX_AXES];
};

union halo {
    struct {
        cohort_halo *handle;
        cohort_type type;
        size_t elements;    /* of each point */
        struct shape shape; /* of a field, in points */
    };
    int64_t opaque[24];
};
static_assert(sizeof(union halo) == sizeof((union halo){0}.opaque), "see cohort.f90");

union field {
    struct {
        void *first;
        const char *flaw; /* as in a section */
        cohort_type type;
        struct shape shape;
    };
    int64_t opaque[24];
};
static_assert(sizeof(union field) == sizeof((union field){0}.opaque), "see cohort.f90");

union field cohort_fortran_field(array data);
