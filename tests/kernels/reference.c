#include "kernels/reference.h"

#include "base/types.h"

#include <math.h>
#include <string.h>

struct layout {
    int fraction_bits, bias;
};

static struct layout layout_of(cohort_type half_type)
{
    return half_type == COHORT_F16 ? (struct layout){10, 15} : (struct layout){7, 127};
}

float reference_widen(uint16_t bits, cohort_type half_type)
{
    const struct layout layout = layout_of(half_type);
    const int one = 1 << layout.fraction_bits;
    const int exponent = (bits & 0x7fff) / one, fraction = bits % one;
    const float sign = bits & 0x8000 ? -1.0F : 1.0F;
    if (exponent == 2 * layout.bias + 1)
        return fraction ? NAN : sign * INFINITY;
    const int significand = exponent ? one + fraction : fraction;
    return sign * ldexpf((float)significand,
                         (exponent ? exponent : 1) - layout.bias - layout.fraction_bits);
}

uint16_t reference_narrow(float value, cohort_type half_type)
{
    const struct layout layout = layout_of(half_type);
    const int one = 1 << layout.fraction_bits, infinity = (2 * layout.bias + 1) * one;
    if (isnan(value))
        return (uint16_t)(infinity + one / 2);
    int bits = infinity;
    if (isfinite(value)) {
        const int exponent = (int)fmaxf(logbf(value), (float)(1 - layout.bias));
        const float units = rintf(ldexpf(fabsf(value), layout.fraction_bits - exponent));
        bits = (exponent + layout.bias - 1) * one + (int)units;
    }
    return (uint16_t)((bits < infinity ? bits : infinity) + (signbit(value) ? 0x8000 : 0));
}

/* An element of any type, in the member that suits it. */
struct value {
    uint64_t integer; /* sign-extended for the signed types; also an index */
    double real, imaginary;
};

union element {
    int8_t i8;
    int16_t i16;
    int32_t i32;
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32[2];
    double f64[2];
    cohort_indexed indexed;
};

static struct value read_value(const void *input, size_t i, cohort_type type)
{
    union element e = {.f64 = {0, 0}};
    memcpy(&e, (const char *)input + i * type_size(type), type_size(type));
    if (type_is_half(type))
        return (struct value){.real = reference_widen(e.u16, type)};
    if (type == COHORT_F32 || type == COHORT_COMPLEX_F32)
        return (struct value){.real = e.f32[0], .imaginary = e.f32[1]};
    if (type >= COHORT_F64)
        return (struct value){(uint64_t)e.indexed.index, e.f64[0], e.f64[1]};
    const int64_t integers[] = {[COHORT_I8] = e.i8,   [COHORT_I16] = e.i16,
                                [COHORT_I32] = e.i32, [COHORT_I64] = (int64_t)e.u64,
                                [COHORT_U8] = e.u8,   [COHORT_U16] = e.u16,
                                [COHORT_U32] = e.u32, [COHORT_U64] = (int64_t)e.u64};
    return (struct value){.integer = (uint64_t)integers[type]};
}

static void write_value(void *result, struct value value, cohort_type type)
{
    const double real = isnan(value.real) ? NAN : value.real;
    const double imaginary = isnan(value.imaginary) ? NAN : value.imaginary;
    union element e;
    if (type == COHORT_F64_INDEXED)
        e.indexed = (cohort_indexed){real, (int64_t)value.integer};
    else if (type == COHORT_F64 || type == COHORT_COMPLEX_F64)
        e = (union element){.f64 = {real, imaginary}};
    else if (type == COHORT_F32 || type == COHORT_COMPLEX_F32)
        e = (union element){.f32 = {(float)real, (float)imaginary}};
    else if (type_is_half(type))
        e.u16 = reference_narrow((float)real, type);
    else if (type_size(type) == 1)
        e.u8 = (uint8_t)value.integer;
    else if (type_size(type) == 2)
        e.u16 = (uint16_t)value.integer;
    else if (type_size(type) == 4)
        e.u32 = (uint32_t)value.integer;
    else
        e.u64 = value.integer;
    memcpy(result, &e, type_size(type));
}

static uint64_t combine_integers(uint64_t a, uint64_t b, cohort_type type, cohort_op op)
{
    const bool less = type <= COHORT_I64 ? (int64_t)a < (int64_t)b : a < b;
    const uint64_t results[] = {
        [COHORT_SUM] = a + b,        [COHORT_PROD] = a * b,  [COHORT_MIN] = less ? a : b,
        [COHORT_MAX] = less ? b : a, [COHORT_LAND] = a && b, [COHORT_LOR] = a || b,
        [COHORT_BAND] = a & b,       [COHORT_BOR] = a | b,   [COHORT_BXOR] = a ^ b};
    return results[op];
}

static bool is_preferred(double a, double b, cohort_op op)
{
    if (isnan(a) || isnan(b))
        return !isnan(a);
    const double low = op == COHORT_MIN ? a : b, high = op == COHORT_MIN ? b : a;
    return low < high || (signbit(low) && !signbit(high));
}

/* A double is wide enough that rounding again gives the correctly rounded F32 sum or product. */
static double rounded(double value, cohort_type type)
{
    if (type == COHORT_F64 || type == COHORT_COMPLEX_F64)
        return value;
    const volatile float single = (float)value; /* GCC 12's vectoriser can drop a plain cast */
    return single;
}

static struct value combine_values(struct value a, struct value b, cohort_type type, cohort_op op)
{
    if (type <= COHORT_U64)
        return (struct value){.integer = combine_integers(a.integer, b.integer, type, op)};
    if (op == COHORT_MIN || op == COHORT_MAX) {
        if (is_preferred(a.real, b.real, op))
            return a;
        if (is_preferred(b.real, a.real, op))
            return b;
        return (int64_t)a.integer < (int64_t)b.integer ? a : b;
    }
    if (op != COHORT_PROD)
        return (struct value){0, rounded(a.real + b.real, type),
                              rounded(a.imaginary + b.imaginary, type)};
    if (type <= COHORT_F64)
        return (struct value){.real = rounded(a.real * b.real, type)};
    const double real = rounded(a.real * b.real, type) - rounded(a.imaginary * b.imaginary, type);
    const double imaginary =
        rounded(a.real * b.imaginary, type) + rounded(a.imaginary * b.real, type);
    return (struct value){0, rounded(real, type), rounded(imaginary, type)};
}

void reference_combine(void *result, const void *const *inputs, int input_count, size_t i,
                       cohort_type type, cohort_op op)
{
    struct value value = read_value(inputs[0], i, type);
    for (int input = 1; input < input_count; input++)
        value = combine_values(value, read_value(inputs[input], i, type), type, op);
    write_value(result, value, type);
}
