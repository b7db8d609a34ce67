/* Inputs for each type and op, and their reductions, worked out one element at a time in 64-bit
 * integers or doubles. The inputs make every order of evaluation exact, except for AVG. */
#pragma once

#include <cohort.h>
#include <stdbool.h>

enum family { SIGNED, UNSIGNED, REAL, COMPLEX, INDEXED, RECORD };

struct type {
    cohort_type id;
    const char *name;
    size_t size;
    enum family family;
    int precision; /* significant bits of a floating-point part */
};
enum { TYPE_COUNT = 18 };
extern const struct type types[TYPE_COUNT];
const struct type *type_of(cohort_type id);

const char *name_of_op(cohort_op op);
bool has_meaning(const struct type *type, cohort_op op);

/* One block of one call, over a group of `ranks`. */
struct formula {
    const struct type *type;
    cohort_op op;
    int ranks;
    uint64_t seed;
};

/* Bytes to be moved, which follow from `seed` alone. */
void fill_bytes(void *out, size_t bytes, uint64_t seed);
void fill_input(void *out, size_t count, const struct formula *formula, int rank);
/* The combination of the inputs of ranks 0 to `contributors` - 1. */
void fill_result(void *out, size_t count, const struct formula *formula, int contributors);

/* Whether two elements are equal as numbers, allowing an average `roundings` rounding errors. */
bool results_agree(const void *got, const void *wanted, const struct formula *formula,
                   int roundings);

/* One floating-point part, rounded to nearest. */
void store_real(void *out, const struct type *type, double value);
double load_real(const void *in, const struct type *type);
