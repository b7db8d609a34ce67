/* One build of all the kernels, for one instruction set. */
#pragma once

#include "base/types.h"
#include "host/reduce/kernels.h"

struct kernel_variant {
    const char *name;
    bool (*runs_here)(void);
    combine_kernel *combine[TYPE_LIMIT][OP_COUNT]; /* by type and op - COHORT_SUM */
    void (*divide)(void *data, size_t count, cohort_type type, int divisor);
    void (*widen)(float *out, const void *in, size_t count, cohort_type half_type);
    void (*narrow)(void *out, const float *in, size_t count, cohort_type half_type);
};

extern const struct kernel_variant kernels_avx512, kernels_avx2, kernels_portable;

/* Those built for this architecture, fastest first, then NULL. The last one runs everywhere. */
extern const struct kernel_variant *const kernel_variants[];
