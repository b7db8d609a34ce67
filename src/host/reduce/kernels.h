/* Vectorised reduction kernels, chosen for the processor at run time. Every variant gives the same
 * bits, follows no floating-point mode but the rounding direction, never traps, and leaves the
 * exception flags as they were. No buffer need be aligned. */
#pragma once

#include "base/types.h"

/* out[i] = (inputs[0][i] op inputs[1][i]) op ..., for input_count >= 2 and i < count. `out` may be
 * one of the inputs. F16 and BF16 accumulate in F32 and round once. MIN and MAX drop NaN and take
 * -0 as less than +0, so every op commutes. */
typedef void combine_kernel(void *out, const void *const *inputs, int input_count, size_t count);

/* By type and op, for meaningful pairs. AVG has the kernel of SUM; kernel_divide finishes it. */
typedef combine_kernel *const kernels_by_op[OP_COUNT];
kernels_by_op *kernel_table(void);

static inline combine_kernel *kernel_for(cohort_type type, cohort_op op)
{
    return kernel_table()[type][op - COHORT_SUM];
}

/* Divides F32, F64 or complex elements in place. */
void kernel_divide(void *data, size_t count, cohort_type type, int divisor);

/* Between F16 or BF16 and F32; narrowing rounds to nearest, ties to even. */
void kernel_widen(float *out, const void *in, size_t count, cohort_type half_type);
void kernel_narrow(void *out, const float *in, size_t count, cohort_type half_type);

/* "avx512", "avx2" or "portable". */
const char *kernel_variant(void);
