/* Checks a call's arguments before anything is touched or sent. The common kinds are inline, so
 * that most tests fold away. */
#pragma once

#include "base/transfers.h"

#define REFUSE(...) FAIL(COHORT_ERR_ARGUMENT, __VA_ARGS__)

/* Beyond this many blocks or messages, comparing every pair costs too much. */
enum { MAX_COMPARED = 64 };

/* The names that the public header gives to a side's buffer, and to a field of a message. */
const char *buffer_name(enum call_kind kind, enum side side);
struct field_name {
    char text[40];
};
COLD struct field_name field_name(enum call_kind kind, enum side side, int index,
                                  const char *field);

/* These word a refusal. */
COLD cohort_status explain_when(cohort_when when);
COLD cohort_status explain_buffer(const char *name, const void *data, size_t count);
COLD cohort_status explain_op(cohort_op op, cohort_type type);
COLD cohort_status explain_overlap(const struct call *call);

/* `offsets` stands in for those that the call has left NULL. `spare` is a list to work in.
 * `*bytes` gets call_bytes. */
cohort_status validate_uneven(const struct call *call, int rank, int size, struct buffer *offsets,
                              struct transfers *spare, size_t *bytes);
cohort_status validate_exact_sum(const struct call *call);

static inline bool overflows(size_t count, size_t unit, size_t *bytes)
{
    return UNLIKELY(__builtin_mul_overflow(count, unit, bytes)) || UNLIKELY(*bytes > PTRDIFF_MAX);
}

static inline bool is_bad_buffer(const void *data, size_t count)
{
    return UNLIKELY(!data || data == MPI_IN_PLACE) && (data || count > 0);
}

static ALWAYS_INLINE bool when_is_valid(cohort_when when)
{
    return when.kind == WHEN_NOW || when.kind == WHEN_ON_STREAM ||
           (when.kind == WHEN_LATER && when.target);
}

static ALWAYS_INLINE cohort_status validate_type(const struct call *call, size_t *element)
{
    *element = type_size(call->type);
    return *element
               ? COHORT_OK
               : REFUSE("type is %d, which is not a cohort_type such as COHORT_F64", call->type);
}

static ALWAYS_INLINE cohort_status validate_even_side(const struct call *call, enum side side,
                                                      int rank, int size)
{
    const void *data = call_buffer(call, side);
    if (!is_bad_buffer(data, call_block_count(call, side, rank, size) ? call->count : 0))
        return COHORT_OK;
    return known_failure(explain_buffer(buffer_name(call->kind, side), data, call->count));
}

/* All but the blocks of an uneven call. `*bytes` is about how much any other moves. */
static ALWAYS_INLINE cohort_status validate_collective(const struct call *call, int rank, int size,
                                                       size_t *bytes)
{
    const struct call_shape *shape = shape_of(call);
    size_t element = *bytes = 0;
    if (!shape->has_data)
        return COHORT_OK;
    TRY(validate_type(call, &element));
    if (call->kind == CALL_SUM_EXACT) {
        *bytes = call->count * element;
        return validate_exact_sum(call);
    }
    if (shape->reduces && !op_suits(call->op, call->type))
        return known_failure(explain_op(call->op, call->type));
    if (shape->is_rooted && (unsigned)call->root >= (unsigned)size)
        return REFUSE("root is %d, but the group has ranks 0 to %d", call->root, size - 1);
    /* By the root's blocks, so that all ranks refuse together. */
    if (overflows(call->count, element * (size_t)(shape->has_block_per_rank ? size : 1), bytes))
        return REFUSE("count is %zu, which overflows the address space", call->count);
    if (shape->is_uneven)
        return COHORT_OK;

    TRY(validate_even_side(call, SEND, rank, size));
    TRY(validate_even_side(call, RECV, rank, size));
    if (!call_sides_clash(call, call->count * element, rank, size))
        return COHORT_OK;
    return known_failure(explain_overlap(call));
}

/* ---- Messages ---- */

static ALWAYS_INLINE cohort_status validate_message_count(const char *name, const void *list,
                                                          int count)
{
    if (count < 0)
        return REFUSE("%s_count is %d; it cannot be negative", name, count);
    if (list)
        return COHORT_OK;
    return count ? REFUSE("%ss is NULL, but %s_count is %d", name, name, count) : COHORT_OK;
}

/* Fills in `transfer`, which has its side and index. One without bytes is to be skipped. */
static ALWAYS_INLINE cohort_status validate_message(enum call_kind kind, struct message message,
                                                    size_t element, int size,
                                                    struct transfer *transfer)
{
    const enum side side = transfer->side;
    const int index = transfer->index;
    *transfer = (struct transfer){message.data, 0, message.peer, message.tag, side, index};
    if (message.peer == COHORT_NO_PEER)
        return COHORT_OK;
    if ((unsigned)message.peer >= (unsigned)size)
        return REFUSE("%s is %d, but the group has ranks 0 to %d",
                      field_name(kind, side, index, "peer").text, message.peer, size - 1);
    if (is_bad_buffer(message.data, message.count))
        return known_failure(explain_buffer(field_name(kind, side, index, "data").text,
                                            message.data, message.count));
    if (overflows(message.count, element, &transfer->bytes))
        return REFUSE("%s is %zu, which overflows the address space",
                      field_name(kind, side, index, "count").text, message.count);
    return COHORT_OK;
}

static ALWAYS_INLINE cohort_status validate_apart(const struct transfer *recv,
                                                  const struct transfer *other)
{
    if (!blocks_overlap((struct block){recv->data, recv->bytes},
                        (struct block){other->data, other->bytes}))
        return COHORT_OK;
    return REFUSE("recvs[%d].data (%p) overlaps %s (%p)", recv->index, (void *)recv->data,
                  field_name(CALL_EXCHANGE, other->side, other->index, "data").text,
                  (void *)other->data);
}

/* Lists the messages on its way, in the order in which they match. `*bytes` gets call_bytes. */
static ALWAYS_INLINE cohort_status validate_messages(const struct call *call, int size,
                                                     struct transfers *list, size_t *bytes)
{
    /* Copies, which no call can change, and so may stay in registers. */
    const struct messages messages = {call->messages->sends,
                                      call->messages->recvs,
                                      {call->messages->counts[SEND], call->messages->counts[RECV]}};
    const int *counts = messages.counts;
    size_t element = 0, most = 0;
    TRY(validate_type(call, &element));
    TRY(validate_message_count("send", messages.sends, counts[SEND]));
    TRY(validate_message_count("recv", messages.recvs, counts[RECV]));
    TRY(transfers_reserve(list, (size_t)counts[SEND] + (size_t)counts[RECV]));

    const bool are_few = counts[SEND] <= MAX_COMPARED && counts[RECV] <= MAX_COMPARED;
    struct transfer *const items = list->items, *end = items;
#pragma GCC unroll 2
    for (enum side side = SEND; side <= RECV; side++) {
        size_t total = 0;
        const struct transfer *const first = end;
        for (int i = 0; i < counts[side]; i++) {
            struct transfer next = {.side = side, .index = i};
            TRY(validate_message(call->kind, message_at(&messages, side, i), element, size, &next));
            if (!next.bytes)
                continue;
            for (const struct transfer *other = items; side == RECV && other < end && are_few;
                 other++)
                TRY(validate_apart(&next, other));
            total += next.bytes;
            struct transfer *place = end++;
            for (; place > first && place[-1].tag > next.tag && are_few; place--)
                *place = place[-1];
            *place = next;
        }
        most = max_size(most, total);
    }
    list->count = (int)(end - items);
    *bytes = most;
    if (!are_few)
        transfers_sort_by_tag(list);
    return COHORT_OK;
}
