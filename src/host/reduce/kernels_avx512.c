#include "host/reduce/kernels_variant.h"

#ifdef __x86_64__
#define VECTOR_BYTES 64
#define USES_AVX
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl")))
#include "host/reduce/kernels_table.h"

#include <immintrin.h>

INLINE vector widen_u16(half_lanes x)
{
    return (vector)_mm512_cvtepu16_epi32((__m256i)x);
}

INLINE half_lanes narrow_u16(vector x)
{
    return (half_lanes)_mm512_cvtepi32_epi16((__m512i)x);
}

INLINE vector widen_f16(half_lanes x)
{
    vector wide = (vector)_mm512_cvtph_ps((__m256i)x);
    HIDE_ORIGIN(wide);
    return wide;
}

/* The form without a mask trips -Wconversion in GCC's own header at -O0. */
INLINE half_lanes narrow_f16(vector x)
{
    return (half_lanes)_mm512_maskz_cvtps_ph(0xffff, (__m512)x, _MM_FROUND_TO_NEAREST_INT);
}

static bool runs_here(void)
{
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}

const struct kernel_variant kernels_avx512 = {"avx512", runs_here, ALL_KERNELS};
#endif
