/* The two ways of adding terms follow the small and large superaccumulators of R. M. Neal, "Fast
 * exact summation using small and large superaccumulators" (2015). */
#include "host/reduce/exact_accumulator.h"

#include "base/util.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

enum {
    LIMB_BITS = 32,
    FRACTION_BITS = 52,
    NOT_FINITE = 0x7ff, /* the exponent field of infinities and NaN, and that field's mask */
    BIN_COUNT = 1 << 12,
    TERMS_PER_CARRY = 1024, /* each adds at most 2^52 to a limb */
    FEWEST_FOR_BINS = 3 * TERMS_PER_CARRY
};
static const uint64_t SIGN_BIT = UINT64_C(1) << 63, HIDDEN_BIT = UINT64_C(1) << FRACTION_BITS;

static uint64_t bits_at(const double *term)
{
    uint64_t bits;
    memcpy(&bits, term, sizeof bits);
    return bits;
}

/* The sign and the exponent. Terms of one bin are integers of one scale. */
static size_t bin_of(uint64_t bits)
{
    return (size_t)(bits >> FRACTION_BITS);
}

static bool is_finite_bin(size_t bin)
{
    return (bin & NOT_FINITE) != NOT_FINITE;
}

static uint64_t significand_of(uint64_t bits)
{
    const bool is_normal = bin_of(bits) & NOT_FINITE;
    return (bits & (HIDDEN_BIT - 1)) | (uint64_t)is_normal << FRACTION_BITS;
}

/* Adds `units` << `shift` of the bin's last place, with the bin's sign. `units` is below 2^53. */
static inline void add_units(struct exact_sum *sum, size_t bin, uint64_t units, unsigned shift)
{
    const unsigned exponent = bin & NOT_FINITE;
    const unsigned place = exponent - (exponent != 0) + shift, offset = place % LIMB_BITS;
    const int64_t negate = -(int64_t)(bin > NOT_FINITE);
    const int64_t value = ((int64_t)units ^ negate) - negate;
    int64_t *const limb = &sum->limbs[place / LIMB_BITS];
    limb[0] += (uint32_t)value << offset;
    limb[1] += value >> (LIMB_BITS - offset);
}

/* Leaves every limb in [0, 2^32) but the last, which keeps the sign. */
static void carry(int64_t *limbs)
{
    int64_t carried = 0;
    for (size_t i = 0; i < EXACT_LIMBS - 1; i++) {
        carried += limbs[i];
        limbs[i] = (uint32_t)carried;
        carried >>= LIMB_BITS;
    }
    limbs[EXACT_LIMBS - 1] += carried;
}

static void note_not_finite(struct exact_sum *sum, uint64_t bits)
{
    const bool is_nan = bits & (HIDDEN_BIT - 1), is_negative = bits & SIGN_BIT;
    sum->plus_infinity |= is_nan || !is_negative;
    sum->minus_infinity |= is_nan || is_negative;
}

static void add_directly(struct exact_sum *sum, const double *terms, size_t count)
{
    for (size_t first = 0; first < count; first += TERMS_PER_CARRY) {
        for (size_t i = first; i < min_size(count, first + TERMS_PER_CARRY); i++) {
            const uint64_t bits = bits_at(&terms[i]);
            if (is_finite_bin(bin_of(bits)))
                add_units(sum, bin_of(bits), significand_of(bits), 0);
            else
                note_not_finite(sum, bits);
        }
        carry(sum->limbs);
    }
}

/* ---- Many terms: one integer addition each, into the total of the term's bin ---- */

/* Alternate terms use alternate totals, so that in a run of like terms each addition need not wait
 * for the one before. */
struct bins {
    uint64_t totals[BIN_COUNT][2];
    bool saw_not_finite;
};

static void move_to_sum(struct exact_sum *sum, struct bins *bins, size_t bin, uint64_t units,
                        unsigned shift)
{
    if (is_finite_bin(bin))
        add_units(sum, bin, units, shift);
    else
        bins->saw_not_finite = true;
}

static __attribute__((cold, noinline)) void spill(struct exact_sum *sum, struct bins *bins,
                                                  size_t bin)
{
    move_to_sum(sum, bins, bin, 1, 64);
}

static inline void add_to_bin(struct exact_sum *sum, struct bins *bins, size_t side, uint64_t bits)
{
    uint64_t *const total = &bins->totals[bin_of(bits)][side];
    if (__builtin_add_overflow(*total, significand_of(bits), total))
        spill(sum, bins, bin_of(bits));
}

/* A spill adds less than 2^32 to a limb once in 2048 terms, so one carry serves 2^41 terms. */
static void add_through_bins(struct exact_sum *sum, const double *terms, size_t count)
{
    struct bins bins = {0};
    for (size_t i = 0; i + 1 < count; i += 2) {
        add_to_bin(sum, &bins, 0, bits_at(&terms[i]));
        add_to_bin(sum, &bins, 1, bits_at(&terms[i + 1]));
    }
    if (count % 2)
        add_to_bin(sum, &bins, 0, bits_at(&terms[count - 1]));

    for (size_t bin = 0; bin < BIN_COUNT; bin++) {
        const uint64_t a = bins.totals[bin][0], b = bins.totals[bin][1];
        if (a | b) {
            move_to_sum(sum, &bins, bin, (a & UINT32_MAX) + (b & UINT32_MAX), 0);
            move_to_sum(sum, &bins, bin, (a >> 32) + (b >> 32), 32);
        }
    }
    carry(sum->limbs);
    for (size_t i = 0; bins.saw_not_finite && i < count; i++)
        if (!is_finite_bin(bin_of(bits_at(&terms[i]))))
            note_not_finite(sum, bits_at(&terms[i]));
}

void exact_add(struct exact_sum *sum, const double *terms, size_t count)
{
    for (size_t i = 0; i < count && !sum->other_than_minus_zero; i++) {
        sum->minus_zero = bits_at(&terms[i]) == SIGN_BIT;
        sum->other_than_minus_zero = !sum->minus_zero;
    }
    if (count < FEWEST_FOR_BINS)
        add_directly(sum, terms, count);
    else
        add_through_bins(sum, terms, count);
}

/* ---- Rounding ---- */

/* The 64 bits from `place` upwards of a carried magnitude. */
static uint64_t bits_from(const int64_t *limbs, unsigned place)
{
    const int64_t *const limb = &limbs[place / LIMB_BITS];
    const unsigned offset = place % LIMB_BITS;
    const uint64_t upper = (uint64_t)limb[2] << LIMB_BITS | (uint64_t)limb[1];
    return upper << (LIMB_BITS - offset) | (uint64_t)limb[0] >> offset;
}

static bool has_bits_below(const int64_t *limbs, unsigned place)
{
    int64_t below = limbs[place / LIMB_BITS] & ((INT64_C(1) << place % LIMB_BITS) - 1);
    for (size_t i = 0; i < place / LIMB_BITS; i++)
        below |= limbs[i];
    return below != 0;
}

/* The bits of the double nearest to a carried magnitude. */
static uint64_t round_magnitude(const int64_t *limbs)
{
    unsigned top = EXACT_LIMBS - 1;
    while (top > 0 && limbs[top] == 0)
        top--;
    const unsigned first_place = top * LIMB_BITS + (unsigned)log2_floor((uint64_t)limbs[top] | 1);
    if (first_place <= FRACTION_BITS)
        return bits_from(limbs, 0);
    const unsigned last_place = first_place - FRACTION_BITS;
    if (last_place + 1 >= NOT_FINITE)
        return (uint64_t)NOT_FINITE << FRACTION_BITS;

    const uint64_t with_half = bits_from(limbs, last_place - 1), significand = with_half >> 1;
    const bool up = (with_half & 1) && ((significand & 1) || has_bits_below(limbs, last_place - 1));
    /* The hidden bit raises the exponent by one, as does a round up that overflows into it. */
    return ((uint64_t)last_place << FRACTION_BITS) + significand + up;
}

double exact_round(const struct exact_sum *sum)
{
    if (sum->plus_infinity)
        return sum->minus_infinity ? NAN : INFINITY;
    if (sum->minus_infinity)
        return -INFINITY;

    int64_t limbs[EXACT_LIMBS];
    memcpy(limbs, sum->limbs, sizeof limbs);
    carry(limbs);
    const bool is_negative = limbs[EXACT_LIMBS - 1] < 0;
    if (is_negative) {
        for (size_t i = 0; i < EXACT_LIMBS; i++)
            limbs[i] = -limbs[i];
        carry(limbs);
    }
    uint64_t bits = round_magnitude(limbs);
    if (is_negative || (sum->minus_zero && !sum->other_than_minus_zero))
        bits |= SIGN_BIT;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
