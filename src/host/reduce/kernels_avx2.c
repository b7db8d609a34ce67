#include "host/reduce/kernels_variant.h"

#ifdef __x86_64__
#define VECTOR_BYTES 32
#define USES_AVX
#define TARGET __attribute__((target("avx2,f16c")))
#include "host/reduce/kernels_table.h"

#include <cpuid.h>
#include <immintrin.h>

INLINE vector widen_u16(half_lanes x)
{
    return (vector)_mm256_cvtepu16_epi32((__m128i)x);
}

INLINE half_lanes narrow_u16(vector x)
{
    return (half_lanes)_mm_packus_epi32(_mm256_castsi256_si128((__m256i)x),
                                        _mm256_extracti128_si256((__m256i)x, 1));
}

INLINE vector widen_f16(half_lanes x)
{
    vector wide = (vector)_mm256_cvtph_ps((__m128i)x);
    HIDE_ORIGIN(wide);
    return wide;
}

INLINE half_lanes narrow_f16(vector x)
{
    return (half_lanes)_mm256_cvtps_ph((__m256)x, _MM_FROUND_TO_NEAREST_INT);
}

static bool runs_here(void)
{
    unsigned eax, ebx, ecx, edx;
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) &&
           (ecx & bit_F16C);
}

const struct kernel_variant kernels_avx2 = {"avx2", runs_here, ALL_KERNELS};
#endif
