#include "host/reduce/kernels.h"

#include "host/reduce/kernels_variant.h"

#include <stdatomic.h>

#if __FINITE_MATH_ONLY__
#error "The kernels must see NaN. Build cohort itself without -Ofast and -ffast-math."
#endif

const struct kernel_variant *const kernel_variants[] = {
#ifdef __x86_64__
    &kernels_avx512, &kernels_avx2,
#endif
    &kernels_portable, NULL};

static __attribute__((cold, noinline)) const struct kernel_variant *fastest_here(void)
{
    const struct kernel_variant *const *variant = kernel_variants;
    while (variant[1] && !(*variant)->runs_here())
        variant++;
    return *variant;
}

static const struct kernel_variant *chosen(void)
{
    /* Relaxed: it points at constant data, and racing threads store the same value. */
    static const struct kernel_variant *_Atomic choice;
    const struct kernel_variant *variant = atomic_load_explicit(&choice, memory_order_relaxed);
    if (!variant) {
        variant = fastest_here();
        atomic_store_explicit(&choice, variant, memory_order_relaxed);
    }
    return variant;
}

kernels_by_op *kernel_table(void)
{
    return chosen()->combine;
}

void kernel_divide(void *data, size_t count, cohort_type type, int divisor)
{
    chosen()->divide(data, count, type, divisor);
}

void kernel_widen(float *out, const void *in, size_t count, cohort_type half_type)
{
    chosen()->widen(out, in, count, half_type);
}

void kernel_narrow(void *out, const float *in, size_t count, cohort_type half_type)
{
    chosen()->narrow(out, in, count, half_type);
}

const char *kernel_variant(void)
{
    return chosen()->name;
}
