#include "dispatch/validate.h"

#include "base/error.h"
#include "base/refusal.h"

#include <stdio.h>

#define REFUSE(...) FAIL(COHORT_ERR_ARGUMENT, __VA_ARGS__)

struct label {
    char text[40];
};

const char *arguments_buffer_name(const struct call *call, enum side side)
{
    if (call->kind == CALL_BROADCAST || shape_of(call)->is_message)
        return "data";
    if (call->kind == CALL_SUM_EXACT)
        return side == SEND ? "terms" : "sums";
    return side == SEND ? "send" : "recv";
}

static inline bool overflows(size_t count, size_t unit, size_t *bytes)
{
    return __builtin_mul_overflow(count, unit, bytes) || *bytes > PTRDIFF_MAX;
}

static inline bool is_bad_buffer(const void *data, size_t count)
{
    return data == MPI_IN_PLACE || (!data && count > 0);
}

static cohort_status refuse_buffer(const char *name, const void *data, size_t count)
{
    if (data)
        return REFUSE("%s is MPI_IN_PLACE; to work in place, pass the buffer itself", name);
    return REFUSE("%s is NULL, but its count is %zu", name, count);
}

static cohort_status check_when(cohort_when when)
{
    if (when.kind == WHEN_REFUSED) {
        const struct refusal *refusal = when.target;
        return FAIL(refusal->status, "%s", refusal->text);
    }
    if (when.kind < WHEN_NOW || when.kind > WHEN_ON_STREAM)
        return REFUSE("when has kind %d; make it with cohort_now, cohort_later or cohort_on_stream",
                      when.kind);
    if (when.kind == WHEN_LATER && !when.target)
        return REFUSE("when is cohort_later(NULL); pass the address of a request handle");
    return COHORT_OK;
}

static cohort_status refuse_op(const struct call *call)
{
    if (!op_is_known(call->op))
        return REFUSE("op is %d, which is not a cohort_op such as COHORT_SUM", (int)call->op);
    return REFUSE("op COHORT_%s has no meaning for type COHORT_%s", op_name(call->op),
                  type_name(call->type).text);
}

/* ---- Messages ---- */

static struct label message_label(const struct call *call, enum side side, int index,
                                  const char *field)
{
    struct label label;
    if (call->kind == CALL_EXCHANGE)
        snprintf(label.text, sizeof label.text, "%s[%d].%s", side == SEND ? "sends" : "recvs",
                 index, field);
    else
        snprintf(label.text, sizeof label.text, "%s", field);
    return label;
}

static ALWAYS_INLINE cohort_status check_message(const struct call *call, enum side side, int index,
                                                 int size, struct block *block)
{
    const struct message message = call_message(call, side, index);
    *block = (struct block){message.data, 0};
    if (message.peer == COHORT_NO_PEER)
        return COHORT_OK;
    if (message.peer < 0 || message.peer >= size)
        return REFUSE("%s is %d, but the group has ranks 0 to %d",
                      message_label(call, side, index, "peer").text, message.peer, size - 1);
    if (is_bad_buffer(message.data, message.count))
        return refuse_buffer(message_label(call, side, index, "data").text, message.data,
                             message.count);
    if (overflows(message.count, type_size(call->type), &block->bytes))
        return REFUSE("%s is %zu, which overflows the address space",
                      message_label(call, side, index, "count").text, message.count);
    return COHORT_OK;
}

static inline cohort_status check_message_count(const char *name, const void *list, int count)
{
    if (count < 0)
        return REFUSE("%s_count is %d; it cannot be negative", name, count);
    if (count > 0 && !list)
        return REFUSE("%ss is NULL, but %s_count is %d", name, name, count);
    return COHORT_OK;
}

static cohort_status check_messages(const struct call *call, int size)
{
    const int sends = call->messages->counts[SEND];
    const int recvs = call->messages->counts[RECV];
    TRY(check_message_count("send", call->messages->sends, sends));
    TRY(check_message_count("recv", call->messages->recvs, recvs));

    const bool few = sends <= MAX_COMPARED && recvs <= MAX_COMPARED;
    struct block blocks[2 * MAX_COMPARED];
    for (int i = 0; i < sends; i++)
        TRY(check_message(call, SEND, i, size, &blocks[few ? i : 0]));
    for (int i = 0; i < recvs; i++) {
        const int place = few ? sends + i : 0;
        TRY(check_message(call, RECV, i, size, &blocks[place]));
        for (int j = 0; j < place; j++)
            if (blocks_overlap(blocks[place], blocks[j]))
                return REFUSE("recvs[%d].data (%p) overlaps %s (%p)", i, (void *)blocks[place].data,
                              j < sends ? message_label(call, SEND, j, "data").text
                                        : message_label(call, RECV, j - sends, "data").text,
                              (void *)blocks[j].data);
    }
    return COHORT_OK;
}

/* ---- Collectives ---- */

static cohort_status refuse_overlap(const struct call *call)
{
    return REFUSE("send (%p) and recv (%p) overlap, %s", call->send, call->recv,
                  shape_of(call)->in_place ? "but not in this call's in-place form"
                                           : "and this call cannot work in place");
}

/* On success `whole` spans the side's blocks. */
static inline cohort_status check_even_side(const struct call *call, enum side side, int blocks,
                                            struct block *whole)
{
    whole->data = call_buffer(call, side);
    if (is_bad_buffer(whole->data, blocks ? call->count : 0))
        return refuse_buffer(arguments_buffer_name(call, side), whole->data, call->count);
    whole->bytes = call->count * type_size(call->type) * (size_t)blocks;
    return COHORT_OK;
}

/* `*ascends` if each block starts after the one before it ends. */
static ALWAYS_INLINE cohort_status check_uneven_side(const struct call *call, enum side side,
                                                     int blocks, size_t *packed,
                                                     struct block *whole, bool *ascends)
{
    const char *prefix = call->kind != CALL_ALLTOALLV ? "" : side == SEND ? "send_" : "recv_";
    const size_t *counts = call->uneven->counts[side];
    const size_t *offsets = call->uneven->offsets[side];
    if (blocks && !counts)
        return REFUSE("%scounts is NULL", prefix);

    const size_t element = type_size(call->type);
    size_t end = 0;
    size_t total = 0;
    *ascends = true;
    for (int peer = 0; peer < blocks; peer++) {
        const size_t offset = packed[peer] = offsets ? offsets[peer] : total;
        size_t bytes = 0;
        if (counts[peer] == 0)
            continue;
        if (offset + counts[peer] < offset || overflows(offset + counts[peer], element, &bytes))
            return REFUSE("%scounts[%d] is %zu at offset %zu, which overflows the address space",
                          prefix, peer, counts[peer], offset);
        *ascends = *ascends && offset * element >= end;
        end = max_size(end, bytes);
        total += counts[peer];
    }
    call->uneven->offsets[side] = packed;
    *whole = (struct block){call_buffer(call, side), end};
    if (is_bad_buffer(whole->data, total))
        return refuse_buffer(arguments_buffer_name(call, side), whole->data, total);
    return COHORT_OK;
}

static inline bool is_in_place(const struct call *call, int rank)
{
    return shape_of(call)->in_place &&
           call_block(call, SEND, rank).data == call_block(call, RECV, rank).data;
}

static cohort_status check_uneven(const struct call *call, int rank, int size, size_t *packed)
{
    struct block whole[2] = {{0}};
    int blocks[2];
    bool ascends[2] = {true, true};
#pragma GCC unroll 2
    for (enum side side = SEND; side <= RECV; side++) {
        blocks[side] = call_block_count(call, side, rank, size);
        if (shape_of(call)->extent[side] == UNEVEN_BLOCKS)
            TRY(check_uneven_side(call, side, blocks[side], packed + side * (size_t)size,
                                  &whole[side], &ascends[side]));
        else
            TRY(check_even_side(call, side, blocks[side], &whole[side]));
    }
    if (!blocks[SEND] || !blocks[RECV])
        return COHORT_OK;

    const size_t sent = call_count(call, SEND, rank);
    const size_t expected = call_count(call, RECV, rank);
    if (sent != expected)
        return REFUSE("rank %d sends itself a count of %zu, but receives a count of %zu; see "
                      "counts[%d]",
                      rank, sent, expected, rank);

    /* The sides' blocks may interleave in one array, so only blocks can clash. */
    const bool sides_meet =
        blocks_overlap(whole[SEND], whole[RECV]) && !(sent && is_in_place(call, rank));
    if (!sides_meet && ascends[RECV])
        return COHORT_OK;
    const bool few = size <= MAX_COMPARED;
    for (int i = 0; i < blocks[RECV]; i++) {
        const struct block in = call_block(call, RECV, i);
        for (int j = 0; sides_meet && j < blocks[SEND]; j++)
            if (blocks_overlap(in, call_block(call, SEND, j)))
                return refuse_overlap(call);
        for (int j = few || i == 0 ? 0 : i - 1; j < i; j++)
            if (blocks_overlap(in, call_block(call, RECV, j)))
                return REFUSE("offsets %zu and %zu make the blocks from ranks %d and %d overlap",
                              packed[size + j], packed[size + i], j, i);
    }
    return COHORT_OK;
}

static cohort_status check_exact_sum(const struct call *call)
{
    const size_t fields = call->count, count = call->terms->count, stride = call->terms->stride;
    if (call->when.kind == WHEN_LATER)
        return FAIL(COHORT_ERR_UNSUPPORTED,
                    "an exact sum cannot be deferred; use cohort_now or cohort_on_stream");
    if (fields == 0)
        return COHORT_OK;
    struct block terms = {call_buffer(call, SEND), 0}, sums = {call->recv, 0};
    if (overflows(fields, sizeof(double), &sums.bytes))
        return REFUSE("fields is %zu, which overflows the address space", fields);
    if (is_bad_buffer(sums.data, fields))
        return refuse_buffer("sums", sums.data, fields);
    if (count == 0)
        return COHORT_OK;
    size_t last = 0;
    if (overflows(count, sizeof(double), &terms.bytes) || overflows(stride, fields - 1, &last) ||
        overflows(last + count, sizeof(double), &terms.bytes))
        return REFUSE("count is %zu and stride is %zu, so %zu fields overflow the address space",
                      count, stride, fields);
    if (is_bad_buffer(terms.data, count))
        return refuse_buffer("terms", terms.data, count);

    /* The sums may lie in a gap between fields. */
    for (size_t field = 0; blocks_overlap(terms, sums) && field < fields; field++) {
        char *const first = terms.data + field * stride * sizeof(double);
        if (blocks_overlap((struct block){first, count * sizeof(double)}, sums))
            return REFUSE("sums (%p) overlaps the terms of field %zu (%p)", call->recv, field,
                          (void *)first);
    }
    return COHORT_OK;
}

cohort_status arguments_check(const struct call *call, int rank, int size, size_t *packed)
{
    const struct call_shape *shape = shape_of(call);
    if (call->when.kind != WHEN_NOW)
        TRY(check_when(call->when));
    if (!shape->has_data)
        return COHORT_OK;
    const size_t element = type_size(call->type);
    if (element == 0)
        return REFUSE("type is %d, which is not a cohort_type such as COHORT_F64", call->type);
    if (shape->is_message)
        return check_messages(call, size);
    if (call->kind == CALL_SUM_EXACT)
        return check_exact_sum(call);
    if (shape->reduces && !op_suits(call->op, call->type))
        return refuse_op(call);
    if (shape->is_rooted && (call->root < 0 || call->root >= size))
        return REFUSE("root is %d, but the group has ranks 0 to %d", call->root, size - 1);

    /* By the root's blocks, so that all ranks refuse together. */
    size_t bytes = 0;
    if (overflows(call->count, element * (size_t)(shape->has_block_per_rank ? size : 1), &bytes))
        return REFUSE("count is %zu, which overflows the address space", call->count);
    if (shape->is_uneven)
        return check_uneven(call, rank, size, packed);

    struct block send = {0};
    struct block recv = {0};
    TRY(check_even_side(call, SEND, call_block_count(call, SEND, rank, size), &send));
    TRY(check_even_side(call, RECV, call_block_count(call, RECV, rank, size), &recv));
    if (blocks_overlap(send, recv) && !is_in_place(call, rank))
        return refuse_overlap(call);
    return COHORT_OK;
}
