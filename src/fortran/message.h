/* type(cohort_outgoing) and type(cohort_incoming). One that was never set is all zero, so empty. */
#pragma once

#include "fortran/binding.h"

#include <assert.h>

union message {
    struct {
        struct section section;
        int peer, tag;
    };
    int64_t opaque[40];
};
static_assert(sizeof(union message) == sizeof((union message){0}.opaque), "see cohort.f90");
