#include "formula.h"

#include "harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Data repeats, to be quick to make. No chunk size is a multiple of these primes. */
enum { ELEMENT_PERIOD = 251, BYTE_PERIOD = 4093 };

#define TYPE(name, ...)                   \
    {                                     \
        COHORT_##name, #name, __VA_ARGS__ \
    }
const struct type types[TYPE_COUNT] = {
    TYPE(I8, 1, SIGNED, 0),
    TYPE(I16, 2, SIGNED, 0),
    TYPE(I32, 4, SIGNED, 0),
    TYPE(I64, 8, SIGNED, 0),
    TYPE(U8, 1, UNSIGNED, 0),
    TYPE(U16, 2, UNSIGNED, 0),
    TYPE(U32, 4, UNSIGNED, 0),
    TYPE(U64, 8, UNSIGNED, 0),
    TYPE(F16, 2, REAL, 11),
    TYPE(BF16, 2, REAL, 8),
    TYPE(F32, 4, REAL, 24),
    TYPE(F64, 8, REAL, 53),
    TYPE(COMPLEX_F32, 8, COMPLEX, 24),
    TYPE(COMPLEX_F64, 16, COMPLEX, 53),
    TYPE(F64_INDEXED, 16, INDEXED, 53),
    TYPE(BYTES(1), 1, RECORD, 0),
    TYPE(BYTES(7), 7, RECORD, 0),
    TYPE(BYTES(1000), 1000, RECORD, 0),
};

const struct type *type_of(cohort_type id)
{
    for (size_t i = 0; i < TYPE_COUNT; i++)
        if (types[i].id == id)
            return &types[i];
    abort();
}

const char *name_of_op(cohort_op op)
{
    static const char *const names[] = {"SUM",  "PROD", "MIN",  "MAX", "AVG",
                                        "LAND", "LOR",  "BAND", "BOR", "BXOR"};
    return names[op - COHORT_SUM];
}

bool has_meaning(const struct type *type, cohort_op op)
{
    const bool orders = op == COHORT_MIN || op == COHORT_MAX;
    switch (type->family) {
    case SIGNED:
    case UNSIGNED:
        return op != COHORT_AVG;
    case REAL:
        return op <= COHORT_AVG;
    case COMPLEX:
        return op <= COHORT_AVG && !orders;
    default:
        return type->family == INDEXED && orders;
    }
}

/* The 16-bit formats differ only in how they share 15 bits between exponent and fraction. */
struct half_format {
    int fraction_bits, lowest_exponent;
    unsigned infinity;
};

static struct half_format half_format(const struct type *type)
{
    const int fraction_bits = type->precision - 1;
    return (struct half_format){fraction_bits, 2 - (1 << (14 - fraction_bits)),
                                0x7fffU >> fraction_bits << fraction_bits};
}

static uint16_t encode_half(double value, struct half_format format)
{
    if (isnan(value))
        return 0x7fff;
    const int exponent = (int)fmax(logb(value), format.lowest_exponent);
    const unsigned steps = (unsigned)nearbyint(ldexp(fabs(value), format.fraction_bits - exponent));
    const unsigned binade = (unsigned)(exponent - format.lowest_exponent) << format.fraction_bits;
    return (uint16_t)((value < 0 ? 0x8000 : 0) + binade + steps);
}

static double decode_half(uint16_t bits, struct half_format format)
{
    const unsigned magnitude = bits & 0x7fffU;
    if (magnitude >= format.infinity)
        return magnitude == format.infinity ? INFINITY : NAN;
    const int binade = (int)fmax((int)(magnitude >> format.fraction_bits) - 1, 0);
    const double value = ldexp(magnitude - ((unsigned)binade << format.fraction_bits),
                               binade + format.lowest_exponent - format.fraction_bits);
    return bits & 0x8000 ? -value : value;
}

void store_real(void *out, const struct type *type, double value)
{
    if (type->size == 2)
        memcpy(out, &(uint16_t){encode_half(value, half_format(type))}, 2);
    else if (type->precision == 24)
        memcpy(out, &(float){(float)value}, 4);
    else
        memcpy(out, &value, 8);
}

double load_real(const void *in, const struct type *type)
{
    union {
        uint16_t half;
        float single;
        double full;
    } part;
    memcpy(&part, in, type->size <= 4 ? type->size : type->size / (type->family == REAL ? 1 : 2));
    if (type->size == 2)
        return decode_half(part.half, half_format(type));
    return type->precision == 24 ? part.single : part.full;
}

/* Any element. An integer is extended to 64 bits as its sign demands; an index is in `bits`. */
struct value {
    uint64_t bits;
    double real, imaginary;
};

static void store(unsigned char *out, const struct type *type, struct value value)
{
    if (type->family == SIGNED || type->family == UNSIGNED) {
        const bool big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
        memcpy(out, (const char *)&value.bits + (big_endian ? 8 - type->size : 0), type->size);
        return;
    }
    store_real(out, type, value.real);
    if (type->family == COMPLEX)
        store_real(out + type->size / 2, type, value.imaginary);
    if (type->family == INDEXED)
        memcpy(out + offsetof(cohort_indexed, index), &value.bits, 8);
}

/* Spans the whole type, but leaves the logical and bitwise ops both of their outcomes. */
static uint64_t integer_input(const struct formula *formula, uint64_t random)
{
    const int width = 8 * (int)formula->type->size;
    const bool rare = mix(random, 1) % ((uint64_t)formula->ranks + 1) == 0;
    const uint64_t one_bit = (uint64_t)1 << mix(random, 2) % (uint64_t)width;
    uint64_t bits = random;
    if (formula->op == COHORT_PROD)
        bits |= 1;
    else if (formula->op == COHORT_LAND)
        bits = rare ? 0 : one_bit;
    else if (formula->op == COHORT_LOR)
        bits = rare ? one_bit : 0;
    else if (formula->op == COHORT_BAND && !rare)
        bits = ~one_bit;
    else if (formula->op == COHORT_BOR && !rare)
        bits = one_bit;
    bits <<= 64 - width;
    return formula->type->family == SIGNED ? (uint64_t)((int64_t)bits >> (64 - width))
                                           : bits >> (64 - width);
}

/* Whole numbers up to this size fill the significand when all ranks' are added. */
static int64_t largest_term(const struct formula *formula)
{
    return ((int64_t)1 << formula->type->precision) / formula->ranks;
}

static double term(const struct formula *formula, uint64_t random)
{
    const int64_t largest = largest_term(formula);
    return (double)((int64_t)(random % (uint64_t)(2 * largest + 1)) - largest);
}

/* Only a few ranks change the magnitude, so that a product fits every type at any group size. */
static struct value factor(const struct formula *formula, int rank, uint64_t random)
{
    static const struct value reals[] = {{0, 1, 0}, {0, -1, 0},  {0, 2, 0},
                                         {0, 3, 0}, {0, 0.5, 0}, {0, -3, 0}};
    static const struct value complexes[] = {{0, 0, 1},  {0, -1, 0}, {0, 1, 1},
                                             {0, 2, -1}, {0, -3, 2}, {0, 0.5, 0}};
    const struct value *choices = formula->type->family == COMPLEX ? complexes : reals;
    return choices[random % (rank < 5 ? COUNT_OF(reals) : 2)];
}

static struct value input(const struct formula *formula, int rank, size_t index)
{
    const uint64_t random = mix(mix(formula->seed, (uint64_t)rank), index);
    const enum family family = formula->type->family;
    if (family == SIGNED || family == UNSIGNED)
        return (struct value){.bits = integer_input(formula, random)};
    if (formula->op == COHORT_PROD)
        return factor(formula, rank, random);

    struct value value = {mix(random, 1), term(formula, random), term(formula, mix(random, 2))};
    if (family == INDEXED)
        value.real = (double)(random % 3) - 1.5; /* for ties */
    const bool orders = formula->op == COHORT_MIN || formula->op == COHORT_MAX;
    if (orders && (mix(random, 3) % 4 == 0 || index == 11))
        value.real = NAN;
    return value;
}

static uint64_t combine_integers(const struct formula *formula, uint64_t a, uint64_t b)
{
    const bool less = formula->type->family == SIGNED ? (int64_t)a < (int64_t)b : a < b;
    switch (formula->op) {
    case COHORT_SUM:
        return a + b;
    case COHORT_PROD:
        return a * b;
    case COHORT_MIN:
        return less ? a : b;
    case COHORT_MAX:
        return less ? b : a;
    case COHORT_LAND:
        return a && b;
    case COHORT_LOR:
        return a || b;
    case COHORT_BAND:
        return a & b;
    case COHORT_BOR:
        return a | b;
    default:
        return a ^ b;
    }
}

static struct value combine(const struct formula *formula, struct value a, struct value b)
{
    if (formula->type->family == SIGNED || formula->type->family == UNSIGNED)
        return (struct value){.bits = combine_integers(formula, a.bits, b.bits)};
    if (formula->op == COHORT_SUM || formula->op == COHORT_AVG)
        return (struct value){0, a.real + b.real, a.imaginary + b.imaginary};
    if (formula->op == COHORT_PROD)
        return (struct value){0, a.real * b.real - a.imaginary * b.imaginary,
                              a.real * b.imaginary + a.imaginary * b.real};
    if (a.real == b.real || (isnan(a.real) && isnan(b.real)))
        return (int64_t)a.bits < (int64_t)b.bits ? a : b;
    const double best = formula->op == COHORT_MIN ? fmin(a.real, b.real) : fmax(a.real, b.real);
    return a.real == best ? a : b;
}

static struct value result(const struct formula *formula, int contributors, size_t index)
{
    struct value value = input(formula, 0, index);
    for (int rank = 1; rank < contributors; rank++)
        value = combine(formula, value, input(formula, rank, index));
    if (formula->op == COHORT_LAND || formula->op == COHORT_LOR)
        value.bits = value.bits != 0;
    if (formula->op == COHORT_AVG)
        value = (struct value){0, value.real / contributors, value.imaginary / contributors};
    return value;
}

static void repeat(unsigned char *out, size_t period, size_t bytes)
{
    for (size_t done = period; done < bytes; done *= 2)
        memcpy(out + done, out, min_size(done, bytes - done));
}

void fill_bytes(void *out, size_t bytes, uint64_t seed)
{
    const size_t period = min_size(bytes, BYTE_PERIOD);
    for (size_t at = 0; at < period; at += 8)
        memcpy((char *)out + at, &(uint64_t){mix(seed, at)}, min_size(8, period - at));
    repeat(out, period, bytes);
}

static void fill(unsigned char *out, size_t count, const struct formula *formula, int which,
                 struct value element(const struct formula *, int, size_t))
{
    const size_t size = formula->type->size;
    for (size_t i = 0; i < min_size(count, ELEMENT_PERIOD); i++)
        store(out + i * size, formula->type, element(formula, which, i));
    repeat(out, ELEMENT_PERIOD * size, count * size);
}

void fill_input(void *out, size_t count, const struct formula *formula, int rank)
{
    fill(out, count, formula, rank, input);
}

void fill_result(void *out, size_t count, const struct formula *formula, int contributors)
{
    fill(out, count, formula, contributors, result);
}

static bool parts_agree(const char *got, const char *wanted, const struct type *type, double slack)
{
    const double a = load_real(got, type);
    const double b = load_real(wanted, type);
    return isnan(b) ? isnan(a) : fabs(a - b) <= slack;
}

bool results_agree(const void *got, const void *wanted, const struct formula *formula,
                   int roundings)
{
    const struct type *type = formula->type;
    if (type->precision == 0)
        return memcmp(got, wanted, type->size) == 0;
    const double rounding = ldexp((double)largest_term(formula), -type->precision);
    const double slack = formula->op == COHORT_AVG ? roundings * rounding : 0;
    const char *got_rest = (const char *)got + type->size / 2;
    const char *wanted_rest = (const char *)wanted + type->size / 2;
    return parts_agree(got, wanted, type, slack) &&
           (type->family != COMPLEX || parts_agree(got_rest, wanted_rest, type, slack)) &&
           (type->family != INDEXED || memcmp(got_rest, wanted_rest, 8) == 0);
}
