/* Vector types for the variant being built, which first defines VECTOR_BYTES, and TARGET as the
 * attribute that allows its instructions. */
#pragma once

#include "host/reduce/kernels_variant.h"

#define INLINE static inline __attribute__((always_inline)) TARGET
#define LANES __attribute__((vector_size(VECTOR_BYTES)))

typedef int8_t i8_lanes LANES;
typedef int16_t i16_lanes LANES;
typedef int32_t i32_lanes LANES;
typedef int64_t i64_lanes LANES;
typedef uint8_t u8_lanes LANES;
typedef uint16_t u16_lanes LANES;
typedef uint32_t u32_lanes LANES;
typedef uint64_t u64_lanes LANES;
typedef float f32_lanes LANES;
typedef double f64_lanes LANES;

/* Bits, whatever the lanes mean. */
typedef u32_lanes vector;

/* As many 16-bit lanes as a vector has 32-bit ones. */
typedef uint16_t half_lanes __attribute__((vector_size(VECTOR_BYTES / 2)));

/* Lists lanes(n) for each 16 bytes of a vector, to fill an initialiser. */
#if VECTOR_BYTES == 16
#define EACH_16_BYTES(lanes) lanes(0)
#elif VECTOR_BYTES == 32
#define EACH_16_BYTES(lanes) lanes(0), lanes(1)
#else
#define EACH_16_BYTES(lanes) lanes(0), lanes(1), lanes(2), lanes(3)
#endif

INLINE vector choose(vector mask, vector if_set, vector if_clear)
{
    return (mask & if_set) | (~mask & if_clear);
}

INLINE vector all_32(uint32_t value)
{
    return (u32_lanes){0} + value;
}

INLINE vector all_64(uint64_t value)
{
    return (vector)((u64_lanes){0} + value);
}

/* For x86. Clang 14 compares lanes one by one if it sees that they were widened from F16. */
#define HIDE_ORIGIN(x) __asm__("" : "+v"(x))

/* Each variant supplies these four, which compilers do not derive well from plain C. The two that
 * change the width of integers are given only values that fit in 16 bits. */
INLINE vector widen_u16(half_lanes x);
INLINE half_lanes narrow_u16(vector x);
INLINE vector widen_f16(half_lanes x);
INLINE half_lanes narrow_f16(vector x);
