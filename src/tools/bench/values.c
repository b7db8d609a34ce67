#include "values.h"

#include "base/util.h"

#include <math.h>
#include <string.h>

/* A rank's data to be moved starts this much further into the period than the last rank's. */
enum { RANK_SHIFT = 37 };

/* In each element this many ranks give a value and the rest give the op's identity, which keeps
 * every result a small whole number: exact in any type, in any order, for any rank count. */
enum { CONTRIBUTORS = 4 };

static uint32_t scramble(uint32_t bits)
{
    bits = (bits ^ bits >> 15) * 2654435761U;
    bits = (bits ^ bits >> 13) * 2246822519U;
    return bits ^ bits >> 16;
}

static int operand(const struct job *job, int rank, int index)
{
    static const struct {
        int identity, least, choices;
    } ranges[OP_COUNT] = {
#define RANGE(op) [COHORT_##op - COHORT_SUM]
        RANGE(SUM) = {0, 1, 31},   RANGE(PROD) = {1, 1, 3},     RANGE(MIN) = {127, 1, 126},
        RANGE(MAX) = {0, 1, 127},  RANGE(AVG) = {0, 1, 31},     RANGE(LAND) = {1, 0, 2},
        RANGE(LOR) = {0, 0, 2},    RANGE(BAND) = {127, 0, 128}, RANGE(BOR) = {0, 0, 128},
        RANGE(BXOR) = {0, 0, 128},
    };
    const size_t op = job->op - COHORT_SUM;
    if ((rank + index * CONTRIBUTORS) % job->size >= CONTRIBUTORS)
        return ranges[op].identity;
    const uint32_t random = scramble((uint32_t)(rank * PERIOD + index + 1));
    return ranges[op].least + (int)(random % (uint32_t)ranges[op].choices);
}

static int combine(cohort_op op, int a, int b)
{
    switch (op) {
    case COHORT_PROD:
        return a * b;
    case COHORT_MIN:
        return a < b ? a : b;
    case COHORT_MAX:
        return a > b ? a : b;
    case COHORT_LAND:
    case COHORT_BAND:
        return a & b;
    case COHORT_LOR:
    case COHORT_BOR:
        return a | b;
    case COHORT_BXOR:
        return a ^ b;
    default:
        return a + b;
    }
}

static double result(const struct job *job, int index)
{
    const enum combination combines = collective_table[job->kind].combines;
    const int ranks =
        combines == ALL_RANKS ? job->size : job->rank + (combines == RANKS_UP_TO_MINE);
    int value = operand(job, 0, index);
    for (int rank = 1; rank < ranks; rank++)
        value = combine(job->op, value, operand(job, rank, index));
    return job->op == COHORT_AVG && ranks > 0 ? (double)value / ranks : value;
}

union element {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32[2];
    double f64[2];
    cohort_indexed indexed;
};

/* An F16 is a float whose exponent has a bias smaller by this much, cut to 10 bits of fraction. */
enum { HALF_REBIAS = 112 };

/* `value` is not negative. The 16-bit floats are truncated. */
static union element encode(const struct job *job, double value)
{
    const double imaginary = job->op == COHORT_PROD ? 0 : 2 * value;
    const cohort_type type = job->type;
    const size_t size = type_size(type);
    if (type_is_half(type)) {
        const union element wide = {
            .f32 = {ldexpf((float)value, type == COHORT_F16 ? -HALF_REBIAS : 0)}};
        return (union element){.u16 = (uint16_t)(wide.u32 >> (type == COHORT_F16 ? 13 : 16))};
    }
    if (type == COHORT_F32 || type == COHORT_COMPLEX_F32)
        return (union element){.f32 = {(float)value, (float)imaginary}};
    if (type == COHORT_F64 || type == COHORT_COMPLEX_F64)
        return (union element){.f64 = {value, imaginary}};
    if (type == COHORT_F64_INDEXED)
        return (union element){.indexed = {value, 1000 - (int64_t)value}};
    if (size == 1)
        return (union element){.u8 = (uint8_t)value};
    if (size == 2)
        return (union element){.u16 = (uint16_t)value};
    if (size == 4)
        return (union element){.u32 = (uint32_t)value};
    return (union element){.u64 = (uint64_t)value};
}

void values_make(struct values *values, const struct job *job)
{
    if (!collective_table[job->kind].combines) {
        for (uint32_t i = 0; i < sizeof values->sent; i++)
            values->sent[i] = values->expected[i] = (unsigned char)scramble(i + 1);
        return;
    }
    const size_t size = type_size(job->type);
    for (int index = 0; index < PERIOD; index++) {
        const union element sent = encode(job, operand(job, job->rank, index));
        const union element expected = encode(job, result(job, index));
        memcpy(values->sent + (size_t)index * size, &sent, size);
        memcpy(values->expected + (size_t)index * size, &expected, size);
    }
}

/* Where element `offset` of the source's buffer lies in the period. */
static size_t phase(const struct call *call, int source, size_t offset)
{
    const size_t shift = collective_table[call->job->kind].combines ? 0 : RANK_SHIFT;
    return (call->serial + (size_t)source * shift + offset) % PERIOD;
}

void values_write(const struct values *values, const struct call *call, void *send)
{
    const size_t size = type_size(call->job->type);
    const size_t count = call_send_count(call);
    const struct cube *cube = call->job->cube;
    char *blocks = cube ? (void *)cube->outgoing : send;
    for (size_t done = 0, run = 0; done < count; done += run) {
        const size_t start = phase(call, call->job->rank, done);
        run = min_size(count - done, PERIOD - start);
        memcpy(blocks + done * size, values->sent + start * size, run * size);
    }
    if (cube)
        cube_unpack(cube, cube->own, send, cube->outgoing);
}

/* Routes round an average differently. Floats of one sign are ordered as their bits are. */
static bool is_close(cohort_type type, const unsigned char *actual, const unsigned char *expected)
{
    enum { ULPS = 2 * CONTRIBUTORS };
    const size_t parts = type == COHORT_COMPLEX_F32 || type == COHORT_COMPLEX_F64 ? 2 : 1;
    const size_t size = type_size(type) / parts;
    for (size_t part = 0; part < parts; part++) {
        union element a = {.u64 = 0};
        union element b = {.u64 = 0};
        memcpy(&a, actual + part * size, size);
        memcpy(&b, expected + part * size, size);
        const uint64_t wide = size == 4 ? (uint64_t)a.u32 - b.u32 : a.u64 - b.u64;
        const uint64_t distance = size == 2 ? (uint64_t)a.u16 - b.u16 : wide;
        if (distance > ULPS && -distance > ULPS)
            return false;
    }
    return true;
}

static size_t count_wrong(const struct job *job, const unsigned char *actual,
                          const unsigned char *expected, size_t count)
{
    const size_t size = type_size(job->type);
    if (memcmp(actual, expected, count * size) == 0)
        return 0;
    const bool rounded = collective_table[job->kind].combines && job->op == COHORT_AVG;
    size_t wrong = 0;
    for (size_t at = 0; at < count * size; at += size)
        wrong += rounded ? !is_close(job->type, actual + at, expected + at)
                         : memcmp(actual + at, expected + at, size) != 0;
    return wrong;
}

size_t values_count_wrong(const struct values *values, const struct call *call, const void *recv)
{
    const size_t size = type_size(call->job->type);
    const struct cube *cube = call->job->cube;
    if (cube) {
        cube_pack(cube, cube->ghosts, recv, cube->incoming);
        recv = cube->incoming;
    }
    size_t wrong = 0;
    for (size_t i = 0; i < call_piece_count(call); i++) {
        const struct piece piece = call_piece(call, i);
        for (size_t done = 0, run = 0; done < piece.count; done += run) {
            const size_t start = phase(call, piece.source, piece.source_offset + done);
            run = min_size(piece.count - done, PERIOD - start);
            wrong +=
                count_wrong(call->job, (const unsigned char *)recv + (piece.offset + done) * size,
                            values->expected + start * size, run);
        }
    }
    return wrong;
}
