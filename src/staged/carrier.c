#include "staged/carrier.h"

#include <string.h>

/* ---- Headers. A reduction's has an element for each kind, which its op then combines. ---- */

static const enum memory_kind header_kinds[] = {IN_HOST, IN_DEVICE};

static const union element {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32[2];
    double f64[2];
} zero = {.f64 = {0}}, ones[TYPE_LIMIT] = {
                           [COHORT_I8].u8 = 1,        [COHORT_U8].u8 = 1,
                           [COHORT_I32].u32 = 1,      [COHORT_U32].u32 = 1,
                           [COHORT_I64].u64 = 1,      [COHORT_U64].u64 = 1,
                           [COHORT_F16].u16 = 0x3c00, [COHORT_BF16].u16 = 0x3f80,
                           [COHORT_F32].f32 = {1},    [COHORT_COMPLEX_F32].f32 = {1},
                           [COHORT_F64].f64 = {1},    [COHORT_COMPLEX_F64].f64 = {1},
};

/* The op combines the ranks' marks to "absent" only if every one of them is "absent". */
static const union element *mark(const struct call *call, bool is_present)
{
    const bool zero_prevails = call->op == COHORT_PROD || call->op == COHORT_MIN;
    return is_present == zero_prevails ? &zero : &ones[call->type];
}

static size_t header_bytes(const struct call *call)
{
    return shape_of(call)->reduces ? COUNT_OF(header_kinds) * type_size(call->type) : 1;
}

static void write_header(const struct call *call, char *header, unsigned kinds)
{
    const size_t size = type_size(call->type);
    if (!shape_of(call)->reduces)
        *header = (char)kinds;
    for (size_t i = 0; shape_of(call)->reduces && i < COUNT_OF(header_kinds); i++)
        memcpy(header + i * size, mark(call, kinds & header_kinds[i]), size);
}

static unsigned read_header(const struct call *call, const char *header)
{
    if (!shape_of(call)->reduces)
        return *header & (IN_HOST | IN_DEVICE);
    const size_t size = type_size(call->type);
    unsigned kinds = 0;
    for (size_t i = 0; i < COUNT_OF(header_kinds); i++)
        if (memcmp(header + i * size, mark(call, false), size) != 0)
            kinds |= header_kinds[i];
    return kinds;
}

bool carrier_suits(const struct call *call, int size)
{
    if (!shape_of(call)->reduces)
        return true;
    /* Marks of one byte could add up to 0. */
    return call->kind != CALL_SCAN && call->kind != CALL_EXSCAN && call->op <= COHORT_AVG &&
           memcmp(&ones[call->type], &zero, type_size(call->type)) != 0 &&
           (type_size(call->type) > 1 || size <= UINT8_MAX);
}

/* ---- The carrier. Its buffer has the blocks that it receives, and then those that it sends. ----
 */

static size_t stride_of(const struct call *call)
{
    return call->count * type_size(call->type) + header_bytes(call);
}

/* A sender with device buffers must hear of the others, so a root's result goes to all. */
static enum call_kind carrying_kind(enum call_kind kind)
{
    return kind == CALL_REDUCE ? CALL_ALLREDUCE : kind == CALL_GATHER ? CALL_ALLGATHER : kind;
}

cohort_status carrier_run(struct staging *staging, const struct call *call, unsigned *kinds,
                          enum route *route)
{
    const struct layout *layout = staging->host->layout;
    const size_t stride = stride_of(call), header = header_bytes(call), bytes = stride - header;
    const bool reduces = shape_of(call)->reduces;
    const struct call carrier = {carrying_kind(call->kind), reduces ? call->type : COHORT_U8,
                                 call->op, call->root,
                                 .count = reduces ? type_count(call->type, stride) : stride};
    const int sent = call_block_count(&carrier, SEND, layout->rank, layout->size);
    const int received = call_block_count(&carrier, RECV, layout->rank, layout->size);
    TRY(buffer_reserve(&staging->carrier, (size_t)(sent + received) * stride));
    char *const recv = staging->carrier.data;
    char *const send = recv + (call->kind == CALL_BROADCAST ? 0 : (size_t)received * stride);

    for (int peer = 0; peer < sent; peer++) {
        char *block = send + (size_t)peer * stride;
        if (*kinds == IN_HOST && bytes)
            memcpy(block + header, call_block(call, SEND, peer).data, bytes);
        else
            memset(block + header, 0, bytes);
        write_header(call, block, *kinds);
    }
    /* MPI lets a root broadcast less than the others expect, and leaves the rest as it was. */
    if (call->kind == CALL_BROADCAST && !sent && *kinds == IN_HOST && bytes)
        memcpy(recv + header, call->recv, bytes);
    TRY(host_run(staging->host, call_on(&carrier, send, recv, carrier.count), route));
    *kinds = sent ? *kinds : 0;
    for (int peer = 0; peer < received; peer++)
        *kinds |= read_header(call, recv + (size_t)peer * stride);
    return COHORT_OK;
}

cohort_status carrier_deliver(struct staging *staging, const struct call *call,
                              const enum memory_kind kinds[2])
{
    TRY(staging_follow(staging, call->when, kinds));
    const char *from = (const char *)staging->carrier.data + header_bytes(call);
    for (int peer = 0; peer < staging_block_count(staging, call, RECV); peer++) {
        const struct block to = call_block(call, RECV, peer);
        TRY(staging_copy_now(staging, RECV, to.data, from + (size_t)peer * stride_of(call),
                             to.bytes, kinds[RECV]));
    }
    return COHORT_OK;
}
