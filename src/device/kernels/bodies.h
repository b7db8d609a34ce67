/* What each kernel does to one element, in the C that is also C++. The file that includes this one
 * defines BODY, and the functions `load` and `store`, through which all memory is reached. */
#pragma once

#include "job.h"

#include <stdbool.h>
#include <string.h>

/* ---- Arithmetic on bits, with the results of host/reduce ---- */

BODY uint64_t sign_bit(uint32_t bytes)
{
    return UINT64_C(1) << (8 * bytes - 1);
}

BODY uint64_t infinity_of(uint32_t format, uint32_t bytes)
{
    return format == WORD_F16    ? 0x7c00
           : format == WORD_BF16 ? 0x7f80
           : bytes == 4          ? 0x7f800000
                                 : UINT64_C(0x7ff0000000000000);
}

BODY bool is_nan(uint64_t x, uint32_t format, uint32_t bytes)
{
    return format > WORD_SIGNED && (x & ~sign_bit(bytes)) > infinity_of(format, bytes);
}

BODY uint64_t with_standard_nan(uint64_t x, uint32_t format, uint32_t bytes)
{
    const uint64_t infinity = infinity_of(format, bytes);
    return is_nan(x, format, bytes) ? infinity | infinity >> 1 : x;
}

/* The value that MIN or MAX prefers has the lowest key. -0 is below +0, and NaN always loses. */
BODY uint64_t sort_key(uint64_t x, uint32_t format, uint32_t bytes, uint32_t op)
{
    const uint64_t sign = sign_bit(bytes), all = sign | (sign - 1);
    if (is_nan(x, format, bytes))
        return all;
    const uint64_t rising = format == WORD_UNSIGNED                ? x
                            : format == WORD_SIGNED || !(x & sign) ? x ^ sign
                                                                   : x ^ all;
    return op == WORD_MIN ? rising : rising ^ all;
}

#define ADDER(name, bits_type, real_type)         \
    BODY bits_type name(bits_type x, bits_type y) \
    {                                             \
        real_type a, b;                           \
        memcpy(&a, &x, sizeof a);                 \
        memcpy(&b, &y, sizeof b);                 \
        a += b;                                   \
        memcpy(&x, &a, sizeof x);                 \
        return x;                                 \
    }
ADDER(add_f32, uint32_t, float)
ADDER(add_f64, uint64_t, double)

/* An F16 comes out 2^112 times too small, which a sum does not mind. */
BODY uint32_t widen_half(uint32_t x, uint32_t infinity, uint32_t shift)
{
    const uint32_t magnitude = x & 0x7fff;
    return (x & 0x8000) << 16 | magnitude << shift | (magnitude >= infinity ? 0x7f800000 : 0);
}

BODY uint32_t add_halves(uint32_t x, uint32_t y, uint32_t format)
{
    const uint32_t infinity = (uint32_t)infinity_of(format, 2);
    const uint32_t shift = format == WORD_F16 ? 13 : 16;
    const uint32_t sum = add_f32(widen_half(x, infinity, shift), widen_half(y, infinity, shift));
    if (is_nan(sum, WORD_REAL, 4))
        return infinity + 1;
    /* To the nearest, and a tie to the even one. */
    const uint32_t magnitude = sum & 0x7fffffff;
    const uint32_t rounded = (magnitude + (1U << (shift - 1)) - 1 + (sum >> shift & 1)) >> shift;
    return (sum >> 16 & 0x8000) | (rounded < infinity ? rounded : infinity);
}

BODY uint64_t add(uint64_t x, uint64_t y, uint32_t format, uint32_t bytes)
{
    return format <= WORD_SIGNED ? x + y
           : bytes == 2          ? add_halves((uint32_t)x, (uint32_t)y, format)
           : bytes == 4          ? add_f32((uint32_t)x, (uint32_t)y)
                                 : add_f64(x, y);
}

/* ---- The bodies ---- */

struct element {
    uint64_t point; /* its place in the job's list */
    char *in_field, *in_first_slot;
};

BODY uint64_t list_at(const uint64_t *list, uint64_t place)
{
    return load((const char *)(list + place), sizeof *list);
}

/* Elements are numbered in the order of the packed buffer. */
BODY struct element element_of(const struct kernel_job *job, uint64_t number)
{
    const uint64_t slot_words = job->field_count * job->words, in_slot = number % slot_words;
    const uint64_t point = number / slot_words;
    const uint64_t word = list_at(job->points, point) * job->words + in_slot % job->words;
    const struct element element = {point,
                                    job->fields[in_slot / job->words] + word * job->word_bytes,
                                    job->packed + in_slot * job->word_bytes};
    return element;
}

BODY void pack_element(const struct kernel_job *job, uint64_t number)
{
    const struct element element = element_of(job, number);
    store(element.in_first_slot + element.point * job->slot_bytes, job->word_bytes,
          load(element.in_field, job->word_bytes));
}

BODY void unpack_element(const struct kernel_job *job, uint64_t number)
{
    const struct element element = element_of(job, number);
    store(element.in_field, job->word_bytes,
          load(element.in_first_slot + element.point * job->slot_bytes, job->word_bytes));
}

/* One thread has all that goes into a word, so it needs no atomics, and the order is fixed. */
BODY void combine_element(const struct kernel_job *job, uint64_t number)
{
    const struct element element = element_of(job, number);
    const uint32_t format = job->format, op = job->op;
    const bool has_index = format == WORD_INDEXED;
    const uint32_t bytes = has_index ? 8 : job->word_bytes;
    uint64_t value = load(element.in_field, bytes);
    int64_t index = has_index ? (int64_t)load(element.in_field + 8, 8) : 0;
    const uint64_t end = list_at(job->starts, element.point + 1);
    for (uint64_t i = list_at(job->starts, element.point); i < end; i++) {
        const char *packed = element.in_first_slot + list_at(job->slots, i) * job->slot_bytes;
        const uint64_t other = load(packed, bytes);
        if (op == WORD_SUM) {
            value = add(value, other, format, bytes);
            continue;
        }
        const int64_t other_index = has_index ? (int64_t)load(packed + 8, 8) : 0;
        const uint64_t key = sort_key(value, format, bytes, op);
        const uint64_t other_key = sort_key(other, format, bytes, op);
        if (other_key < key || (other_key == key && other_index < index)) {
            value = other;
            index = other_index;
        }
    }
    store(element.in_field, bytes, with_standard_nan(value, format, bytes));
    if (has_index)
        store(element.in_field + 8, 8, (uint64_t)index);
}
