/* Moves elements between memory and vectors, and runs a step over whole buffers. Every `format`
 * and `step` here is a constant once inlined, so none of the tests on them is left in a kernel. */
#pragma once

#include "base/util.h"
#include "host/reduce/kernels_steps.h"

#include <string.h>

/* The half formats are F32 while they are in a vector. */
enum format { AS_BITS, AS_F16, AS_BF16, AS_F32, AS_F64, AS_INDEXED };

INLINE bool is_half(enum format format)
{
    return format == AS_F16 || format == AS_BF16;
}

/* The bytes of memory that fill a vector. */
INLINE size_t span_of(enum format format)
{
    return is_half(format) ? sizeof(half_lanes) : sizeof(vector);
}

/* Which NaN comes out of arithmetic depends on the processor and on the order of the operands. */
INLINE vector with_standard_nan(vector x, enum format format)
{
    if (format == AS_BITS)
        return x;
    if (format == AS_F32 || is_half(format))
        return choose(is_nan_f32(x), all_32(0x7fc00000), x);
    const vector values = format == AS_INDEXED ? first_of_pairs_64() : all_32(~0U);
    return choose(is_nan_f64(x) & values, all_64(0x7ff8000000000000), x);
}

INLINE vector widen_half(half_lanes x, enum format format)
{
    return format == AS_F16 ? widen_f16(x) : widen_u16(x) << 16;
}

INLINE half_lanes narrow_half(vector x, enum format format)
{
    return format == AS_F16 ? narrow_f16(x) : narrow_u16((x + 0x7fff + (x >> 16 & 1)) >> 16);
}

/* ---- Whole vectors ---- */

INLINE vector load(const char *from, enum format format)
{
    if (is_half(format)) {
        half_lanes halves;
        memcpy(&halves, from, sizeof halves);
        return widen_half(halves, format);
    }
    vector x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE void store(char *to, vector x, enum format format)
{
    x = with_standard_nan(x, format);
    if (is_half(format)) {
        const half_lanes halves = narrow_half(x, format);
        memcpy(to, &halves, sizeof halves);
    } else {
        memcpy(to, &x, sizeof x);
    }
}

/* ---- What is left over, in pieces of 8, 4, 2 or 1 bytes, or one element of 16 ---- */

typedef uint64_t half_words __attribute__((vector_size(sizeof(half_lanes))));

#define PIECE_ACCESS(bits)                                               \
    INLINE uint64_t read_##bits(const char *from)                        \
    {                                                                    \
        uint##bits##_t word;                                             \
        memcpy(&word, from, sizeof word);                                \
        return word;                                                     \
    }                                                                    \
    INLINE void write_##bits(char *to, uint64_t word)                    \
    {                                                                    \
        memcpy(to, &(uint##bits##_t){(uint##bits##_t)word}, (bits) / 8); \
    }
PIECE_ACCESS(8)
PIECE_ACCESS(16)
PIECE_ACCESS(32)
PIECE_ACCESS(64)

INLINE vector load_piece(const char *from, size_t bytes, enum format format)
{
    if (bytes == 16)
        return (vector)(u64_lanes){read_64(from), read_64(from + 8)};
    const uint64_t word = bytes == 8   ? read_64(from)
                          : bytes == 4 ? read_32(from)
                          : bytes == 2 ? read_16(from)
                                       : read_8(from);
    if (is_half(format))
        return widen_half((half_lanes)(half_words){word}, format);
    return (vector)(u64_lanes){word};
}

INLINE void store_piece(char *to, vector x, size_t bytes, enum format format)
{
    x = with_standard_nan(x, format);
    const uint64_t word =
        is_half(format) ? ((half_words)narrow_half(x, format))[0] : ((u64_lanes)x)[0];
    if (bytes == 16)
        write_64(to + 8, ((u64_lanes)x)[1]);
    if (bytes >= 8)
        write_64(to, word);
    else if (bytes == 4)
        write_32(to, word);
    else if (bytes == 2)
        write_16(to, word);
    else
        write_8(to, word);
}

/* ---- Loops. Each reads all its inputs at a place before it writes there. ---- */

struct job {
    char *out;
    const void *const *inputs;
    int input_count;
    enum format format;
    step_function *step;
};

INLINE const char *input_at(struct job job, int input, size_t at)
{
    return (const char *)job.inputs[input] + at;
}

/* Four vectors at once hide the latency of a step and use each input's cache lines whole. */
INLINE void combine_four(struct job job, size_t at)
{
    const size_t span = span_of(job.format);
    const char *in = input_at(job, 0, at);
    vector a = load(in, job.format), b = load(in + span, job.format);
    vector c = load(in + 2 * span, job.format), d = load(in + 3 * span, job.format);
    int input = 1;
    do {
        in = input_at(job, input, at);
        a = job.step(a, load(in, job.format));
        b = job.step(b, load(in + span, job.format));
        c = job.step(c, load(in + 2 * span, job.format));
        d = job.step(d, load(in + 3 * span, job.format));
    } while (++input < job.input_count);
    store(job.out + at, a, job.format);
    store(job.out + at + span, b, job.format);
    store(job.out + at + 2 * span, c, job.format);
    store(job.out + at + 3 * span, d, job.format);
}

/* Stores to memory that is in no cache would otherwise stall the loop. */
INLINE void prefetch_output(struct job job, size_t at, size_t bytes)
{
    enum { AHEAD = 2048, LINE = 64 };
    const size_t stride = 4 * span_of(job.format);
    if (at + AHEAD + stride <= bytes)
        for (size_t line = 0; line < stride; line += LINE)
            __builtin_prefetch(job.out + at + AHEAD + line, 1);
}

INLINE void combine_one(struct job job, size_t at)
{
    vector x = load(input_at(job, 0, at), job.format);
    int input = 1;
    do
        x = job.step(x, load(input_at(job, input, at), job.format));
    while (++input < job.input_count);
    store(job.out + at, x, job.format);
}

INLINE void combine_piece(struct job job, size_t at, size_t bytes)
{
    vector x = load_piece(input_at(job, 0, at), bytes, job.format);
    int input = 1;
    do
        x = job.step(x, load_piece(input_at(job, input, at), bytes, job.format));
    while (++input < job.input_count);
    store_piece(job.out + at, x, bytes, job.format);
}

INLINE void combine(struct job job, size_t count, size_t size)
{
    const size_t bytes = count * size, span = span_of(job.format);
    /* The commonest reduction of all, laid out without a jump. */
    if (__builtin_expect(bytes == max_size(size, 8) && job.input_count == 2, true)) {
        combine_piece(job, 0, bytes);
        return;
    }
    size_t at = 0;
    for (; at + 4 * span <= bytes; at += 4 * span) {
        prefetch_output(job, at, bytes);
        combine_four(job, at);
    }
    for (; at + span <= bytes; at += span)
        combine_one(job, at);
    while (at < bytes) {
        const size_t left = bytes - at;
        const size_t piece = max_size(size, left >= 8 ? 8 : left >= 4 ? 4 : size);
        combine_piece(job, at, piece);
        at += piece;
    }
}

/* For divide(): the second operand of `step` is the same all along the buffer. */
INLINE void apply(char *data, size_t count, size_t size, enum format format, step_function *step,
                  vector operand)
{
    const size_t bytes = count * size;
    size_t at = 0;
    for (; at + sizeof(vector) <= bytes; at += sizeof(vector))
        store(data + at, step(load(data + at, format), operand), format);
    for (; at < bytes; at += size)
        store_piece(data + at, step(load_piece(data + at, size, format), operand), size, format);
}

/* Between F32 and a half format. */
INLINE void convert(char *out, enum format to, const char *in, enum format from, size_t count)
{
    const size_t lanes = sizeof(vector) / sizeof(float);
    const size_t out_size = span_of(to) / lanes, in_size = span_of(from) / lanes;
    size_t i = 0;
    for (; i + lanes <= count; i += lanes)
        store(out + i * out_size, load(in + i * in_size, from), to);
    for (; i < count; i++)
        store_piece(out + i * out_size, load_piece(in + i * in_size, in_size, from), out_size, to);
}
