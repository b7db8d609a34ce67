/* What each type and op is, and which pairs have a meaning. */
#pragma once

#include "base/util.h"
#include "cohort.h"

#include <assert.h>
#include <stdbool.h>

enum {
    TYPE_LIMIT = COHORT_F64_INDEXED + 1, /* named types are 1 .. TYPE_LIMIT - 1 */
    OP_COUNT = COHORT_BXOR - COHORT_SUM + 1,
    LARGEST_REDUCIBLE = 16 /* bytes */
};

static_assert(TYPE_LIMIT <= 32 && OP_COUNT <= 32, "sets of types and of ops are bits of a word");

struct type_info {
    const char *name; /* without COHORT_, such as "F64" */
    size_t size;
    unsigned ops; /* bit (op - COHORT_SUM) */
};
extern HIDDEN const struct type_info type_table[TYPE_LIMIT];

static inline bool type_is_named(cohort_type type)
{
    return type >= COHORT_I8 && type < TYPE_LIMIT;
}

/* 0 for an unknown type. */
static ALWAYS_INLINE size_t type_size(cohort_type type)
{
    if (type_is_named(type)) {
        ASSUME(type_table[type].size > 0);
        return type_table[type].size;
    }
    return type > COHORT_BYTES(0) ? (size_t)(type - COHORT_BYTES(0)) : 0;
}

/* The elements in `bytes` of a named type, whose size is a power of two: no slow division. */
static inline size_t type_count(cohort_type type, size_t bytes)
{
    return bytes >> __builtin_ctzl(type_table[type].size);
}

static inline bool type_is_half(cohort_type type)
{
    return type == COHORT_F16 || type == COHORT_BF16;
}

static inline bool op_is_known(cohort_op op)
{
    return op >= COHORT_SUM && op <= COHORT_BXOR;
}

static inline bool op_suits(cohort_op op, cohort_type type)
{
    return op_is_known(op) && type_is_named(type) &&
           (type_table[type].ops >> (op - COHORT_SUM) & 1);
}

struct type_name {
    char text[24];
};
/* "F64", "BYTES(24)", or the number of an unknown type. */
struct type_name type_name(cohort_type type);

/* Without COHORT_, such as "SUM". The op must be known. */
const char *op_name(cohort_op op);
