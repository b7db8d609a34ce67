/* Makes a kernel for each meaningful type and op. A variant lists ALL_KERNELS in its table. */
#pragma once

#include "host/reduce/kernels_fenv.h"
#include "host/reduce/kernels_loops.h"

/* Wide registers that are left dirty slow the program's own arithmetic many times over. GCC clears
 * them by itself only from -O2 on. */
INLINE void leave_vectors(void)
{
#ifdef USES_AVX
    __builtin_ia32_vzeroupper();
#endif
}

INLINE void run_kernel(struct job job, size_t count, size_t size)
{
    if (job.format == AS_BITS) {
        combine(job, count, size);
        return;
    }
    const saved_fenv saved = fenv_use_default();
    combine(job, count, size);
    fenv_restore(saved);
}

/* A kernel is named after its step and its elements, and shared by the types that can share it. */
#define KERNEL(name, step, size, format)                                                     \
    static TARGET void combine_##name(void *out, const void *const *inputs, int input_count, \
                                      size_t count)                                          \
    {                                                                                        \
        run_kernel((struct job){out, inputs, input_count, format, step}, count, size);       \
        leave_vectors();                                                                     \
    }
#define ENTRY(op, name) [COHORT_##op - COHORT_SUM] = combine_##name

#define ORDER_KERNELS(type, lanes, size, format)  \
    KERNEL(min_##type, min_##lanes, size, format) \
    KERNEL(max_##type, max_##lanes, size, format)
#define ORDER_ENTRIES(type) ENTRY(MIN, min_##type), ENTRY(MAX, max_##type)

#define ARITHMETIC_KERNELS(type, lanes, size, format) \
    KERNEL(sum_##type, sum_##lanes, size, format)     \
    KERNEL(prod_##type, prod_##lanes, size, format)
#define ARITHMETIC_ENTRIES(type) ENTRY(SUM, sum_##type), ENTRY(PROD, prod_##type)

#define INTEGER_KERNELS(signed_type, type, size)           \
    ORDER_KERNELS(signed_type, signed_type, size, AS_BITS) \
    ORDER_KERNELS(type, type, size, AS_BITS)               \
    ARITHMETIC_KERNELS(type, type, size, AS_BITS)          \
    KERNEL(land_##type, land_##type, size, AS_BITS)        \
    KERNEL(lor_##type, lor_##type, size, AS_BITS)          \
    KERNEL(band_##type, band, size, AS_BITS)               \
    KERNEL(bor_##type, bor, size, AS_BITS)                 \
    KERNEL(bxor_##type, bxor, size, AS_BITS)
#define INTEGER_ENTRIES(type, unsigned_type)                                                   \
    ORDER_ENTRIES(type), ARITHMETIC_ENTRIES(unsigned_type), ENTRY(LAND, land_##unsigned_type), \
        ENTRY(LOR, lor_##unsigned_type), ENTRY(BAND, band_##unsigned_type),                    \
        ENTRY(BOR, bor_##unsigned_type), ENTRY(BXOR, bxor_##unsigned_type)

#define REAL_KERNELS(type, lanes, size, format) \
    ORDER_KERNELS(type, lanes, size, format)    \
    ARITHMETIC_KERNELS(type, lanes, size, format)
#define REAL_ENTRIES(type) ORDER_ENTRIES(type), COMPLEX_ENTRIES(type)

#define COMPLEX_KERNELS(part, size, format)              \
    KERNEL(sum_complex_##part, sum_##part, size, format) \
    KERNEL(prod_complex_##part, prod_complex_##part, size, format)
#define COMPLEX_ENTRIES(type) ARITHMETIC_ENTRIES(type), ENTRY(AVG, sum_##type)

INTEGER_KERNELS(i8, u8, 1)
INTEGER_KERNELS(i16, u16, 2)
INTEGER_KERNELS(i32, u32, 4)
INTEGER_KERNELS(i64, u64, 8)
REAL_KERNELS(f16, f32, 2, AS_F16)
REAL_KERNELS(bf16, f32, 2, AS_BF16)
REAL_KERNELS(f32, f32, 4, AS_F32)
REAL_KERNELS(f64, f64, 8, AS_F64)
COMPLEX_KERNELS(f32, 8, AS_F32)
COMPLEX_KERNELS(f64, 16, AS_F64)
ORDER_KERNELS(indexed, indexed, 16, AS_INDEXED)

STEP(divide_f32, f32, (a / b))
STEP(divide_f64, f64, (a / b))

static TARGET void divide(void *data, size_t count, cohort_type type, int divisor)
{
    const size_t bytes = count * type_size(type);
    const saved_fenv saved = fenv_use_default();
    /* Read from memory, so that its rounding to F32 cannot come before the modes are set. */
    const volatile int n = divisor;
    if (type == COHORT_F32 || type == COHORT_COMPLEX_F32)
        apply(data, bytes / 4, 4, AS_F32, divide_f32, (vector)((f32_lanes){0} + (float)n));
    else
        apply(data, bytes / 8, 8, AS_F64, divide_f64, (vector)((f64_lanes){0} + (double)n));
    fenv_restore(saved);
    leave_vectors();
}

static TARGET void widen(float *out, const void *in, size_t count, cohort_type half_type)
{
    const saved_fenv saved = fenv_use_default();
    if (half_type == COHORT_F16)
        convert((char *)out, AS_F32, in, AS_F16, count);
    else
        convert((char *)out, AS_F32, in, AS_BF16, count);
    fenv_restore(saved);
    leave_vectors();
}

static TARGET void narrow(void *out, const float *in, size_t count, cohort_type half_type)
{
    const saved_fenv saved = fenv_use_default();
    if (half_type == COHORT_F16)
        convert(out, AS_F16, (const char *)in, AS_F32, count);
    else
        convert(out, AS_BF16, (const char *)in, AS_F32, count);
    fenv_restore(saved);
    leave_vectors();
}

// clang-format off
#define ALL_KERNELS                                                \
    .divide = divide, .widen = widen, .narrow = narrow,            \
    .combine = {                                                   \
        [COHORT_I8] = {INTEGER_ENTRIES(i8, u8)},                   \
        [COHORT_I16] = {INTEGER_ENTRIES(i16, u16)},                \
        [COHORT_I32] = {INTEGER_ENTRIES(i32, u32)},                \
        [COHORT_I64] = {INTEGER_ENTRIES(i64, u64)},                \
        [COHORT_U8] = {INTEGER_ENTRIES(u8, u8)},                   \
        [COHORT_U16] = {INTEGER_ENTRIES(u16, u16)},                \
        [COHORT_U32] = {INTEGER_ENTRIES(u32, u32)},                \
        [COHORT_U64] = {INTEGER_ENTRIES(u64, u64)},                \
        [COHORT_F16] = {REAL_ENTRIES(f16)},                        \
        [COHORT_BF16] = {REAL_ENTRIES(bf16)},                      \
        [COHORT_F32] = {REAL_ENTRIES(f32)},                        \
        [COHORT_F64] = {REAL_ENTRIES(f64)},                        \
        [COHORT_COMPLEX_F32] = {COMPLEX_ENTRIES(complex_f32)},     \
        [COHORT_COMPLEX_F64] = {COMPLEX_ENTRIES(complex_f64)},     \
        [COHORT_F64_INDEXED] = {ORDER_ENTRIES(indexed)},           \
    }
// clang-format on
