/* NCCL's arithmetic: integers wrap, and floating point is rounded to its type at every rank. */
#include "gpusim/nccl/calls.h"

#include <math.h>
#include <string.h>

/* A 16-bit format with a sign, `fraction` bits of fraction and the rest exponent. */
static double widen(uint16_t bits, int fraction)
{
    const int top = (1 << (15 - fraction)) - 1;
    const int exponent = (bits >> fraction) & top;
    const int digits = bits & ((1 << fraction) - 1);
    double value = digits ? NAN : INFINITY;
    if (exponent == 0)
        value = ldexp(digits, 1 - top / 2 - fraction);
    else if (exponent < top)
        value = ldexp(digits + (1 << fraction), exponent - top / 2 - fraction);
    return bits >> 15 ? -value : value;
}

static uint16_t narrow(double value, int fraction)
{
    const int top = (1 << (15 - fraction)) - 1;
    const int sign = signbit(value) ? 0x8000 : 0;
    const int infinity = top << fraction;
    if (isnan(value))
        return 0x7fff;
    if (fabs(value) >= ldexp(1, top / 2 + 1))
        return (uint16_t)(sign | infinity);
    const int exponent = fabs(value) < ldexp(1, 1 - top / 2) ? 1 - top / 2 : ilogb(value);
    /* The leading digit, and any carry from rounding, add into the exponent field. */
    const int digits = (int)nearbyint(ldexp(fabs(value), fraction - exponent));
    return (uint16_t)(sign | (((exponent + top / 2 - 1) << fraction) + digits));
}

/* Double has over twice the digits of the narrower types, so rounding twice does no harm. */
static inline double combine(double a, double b, ncclRedOp_t op)
{
    if (op == ncclMax || op == ncclMin)
        return op == ncclMax ? fmax(a, b) : fmin(a, b);
    return op == ncclProd ? a * b : a + b;
}

typedef void reducer(char *out, const char *const *inputs, int ranks, int first, size_t count,
                     ncclRedOp_t op);

#define FLOAT_REDUCER(name, type, load, store)                                                 \
    static void name(char *out, const char *const *inputs, int ranks, int first, size_t count, \
                     ncclRedOp_t op)                                                           \
    {                                                                                          \
        typedef type element;                                                                  \
        element *total = (element *)out;                                                       \
        const double scale = load(store(1.0 / ranks));                                         \
        for (int hop = 0; hop < ranks; hop++) {                                                \
            const element *input = (const element *)inputs[(first + hop) % ranks];             \
            for (size_t i = 0; i < count; i++) {                                               \
                const element next = op == ncclAvg ? store(load(input[i]) * scale) : input[i]; \
                total[i] = hop ? store(combine(load(total[i]), load(next), op)) : next;        \
            }                                                                                  \
        }                                                                                      \
    }
#define LOAD_HALF(bits) widen(bits, 10)
#define STORE_HALF(value) narrow(value, 10)
#define LOAD_BFLOAT(bits) widen(bits, 7)
#define STORE_BFLOAT(value) narrow(value, 7)
FLOAT_REDUCER(reduce_half, uint16_t, LOAD_HALF, STORE_HALF)
FLOAT_REDUCER(reduce_bfloat, uint16_t, LOAD_BFLOAT, STORE_BFLOAT)
FLOAT_REDUCER(reduce_float, float, (double), (float))
FLOAT_REDUCER(reduce_double, double, (double), (double))

#define EACH_ELEMENT(expression)       \
    for (size_t i = 0; i < count; i++) \
    total[i] = (element)(expression)
#define INTEGER_REDUCER(name, type, wide)                                                      \
    static void name(char *out, const char *const *inputs, int ranks, int first, size_t count, \
                     ncclRedOp_t op)                                                           \
    {                                                                                          \
        typedef type element;                                                                  \
        element *total = memcpy(out, inputs[first], count * sizeof(element));                  \
        for (int hop = 1; hop < ranks; hop++) {                                                \
            const element *input = (const element *)inputs[(first + hop) % ranks];             \
            if (op == ncclProd)                                                                \
                EACH_ELEMENT((uint64_t)total[i] * (uint64_t)input[i]);                         \
            else if (op == ncclMax || op == ncclMin)                                           \
                EACH_ELEMENT((total[i] < input[i]) == (op == ncclMax) ? input[i] : total[i]);  \
            else                                                                               \
                EACH_ELEMENT((uint64_t)total[i] + (uint64_t)input[i]);                         \
        }                                                                                      \
        if (op == ncclAvg)                                                                     \
            EACH_ELEMENT(total[i] / (wide)ranks);                                              \
    }
INTEGER_REDUCER(reduce_int8, int8_t, int64_t)
INTEGER_REDUCER(reduce_uint8, uint8_t, uint64_t)
INTEGER_REDUCER(reduce_int32, int32_t, int64_t)
INTEGER_REDUCER(reduce_uint32, uint32_t, uint64_t)
INTEGER_REDUCER(reduce_int64, int64_t, int64_t)
INTEGER_REDUCER(reduce_uint64, uint64_t, uint64_t)

/* Headers before 2.24 name bfloat16 only in C++, so it is given by its place. */
static const struct type {
    const char *name;
    size_t size;
    reducer *reduce;
} types[] = {
    [ncclInt8] = {"int8", 1, reduce_int8},         [ncclUint8] = {"uint8", 1, reduce_uint8},
    [ncclInt32] = {"int32", 4, reduce_int32},      [ncclUint32] = {"uint32", 4, reduce_uint32},
    [ncclInt64] = {"int64", 8, reduce_int64},      [ncclUint64] = {"uint64", 8, reduce_uint64},
    [ncclFloat16] = {"float16", 2, reduce_half},   [ncclFloat32] = {"float32", 4, reduce_float},
    [ncclFloat64] = {"float64", 8, reduce_double}, {"bfloat16", 2, reduce_bfloat}};

bool type_exists(ncclDataType_t type)
{
    if ((unsigned)type >= COUNT_OF(types) && (unsigned)type < ncclNumTypes)
        sim_trap("an 8-bit floating-point type");
    return (unsigned)type < COUNT_OF(types);
}

size_t type_size(ncclDataType_t type)
{
    return types[type].size;
}

const char *type_name(ncclDataType_t type)
{
    return types[type].name;
}

void reduce(char *out, const char *const *inputs, int ranks, int first, size_t count,
            const struct signature *how)
{
    types[how->type].reduce(out, inputs, ranks, first, count, how->op);
}
