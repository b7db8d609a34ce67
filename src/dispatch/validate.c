#include "dispatch/validate.h"

#include "base/refusal.h"

#include <stdio.h>

/* ---- Wording ---- */

const char *buffer_name(enum call_kind kind, enum side side)
{
    if (kind == CALL_BROADCAST || call_shapes[kind].is_message)
        return "data";
    if (call_shapes[kind].is_halo)
        return "a field";
    if (kind == CALL_SUM_EXACT)
        return side == SEND ? "terms" : "sums";
    return side == SEND ? "send" : "recv";
}

struct field_name field_name(enum call_kind kind, enum side side, int index, const char *field)
{
    struct field_name name;
    if (kind == CALL_EXCHANGE)
        snprintf(name.text, sizeof name.text, "%s[%d].%s", side == SEND ? "sends" : "recvs", index,
                 field);
    else
        snprintf(name.text, sizeof name.text, "%s", field);
    return name;
}

cohort_status explain_when(cohort_when when)
{
    if (when.kind == WHEN_REFUSED) {
        const struct refusal *refusal = when.target;
        return FAIL(refusal->status, "%s", refusal->text);
    }
    if (when.kind == WHEN_LATER)
        return REFUSE("when is cohort_later(NULL); pass the address of a request handle");
    return REFUSE("when is not valid (its kind is %d); make it with cohort_now, cohort_later, "
                  "cohort_on_stream or cohort_planned",
                  when.kind);
}

cohort_status explain_buffer(const char *name, const void *data, size_t count)
{
    if (data)
        return REFUSE("%s is MPI_IN_PLACE; to work in place, pass the buffer itself", name);
    return REFUSE("%s is NULL, but its count is %zu", name, count);
}

cohort_status explain_op(cohort_op op, cohort_type type)
{
    if (!op_is_known(op))
        return REFUSE("op is %d, which is not a cohort_op such as COHORT_SUM", (int)op);
    return REFUSE("op COHORT_%s has no meaning for type COHORT_%s", op_name(op),
                  type_name(type).text);
}

cohort_status explain_overlap(const struct call *call)
{
    const struct call_shape *shape = shape_of(call);
    if (!shape->in_place)
        return REFUSE("send (%p) and recv (%p) overlap, and this call cannot work in place",
                      call->send, call->recv);
    return REFUSE("send (%p) and recv (%p) overlap; to work in place, %s", call->send, call->recv,
                  shape->extent[RECV] != ONE_BLOCK   ? "send must be this rank's own block of recv"
                  : shape->extent[SEND] != ONE_BLOCK ? "recv must be this rank's own block of send"
                                                     : "pass the same address for both");
}

static COLD cohort_status explain_own_block(const struct call *call, int rank)
{
    const struct uneven *uneven = call->uneven;
    if (call->kind == CALL_ALLTOALLV)
        return REFUSE("send_counts[%d] is %zu, but recv_counts[%d] is %zu; both are the block that "
                      "this rank sends to itself, and must be equal",
                      rank, uneven->counts[SEND][rank], rank, uneven->counts[RECV][rank]);
    return REFUSE("count is %zu, but counts[%d] is %zu; both are the block that this rank sends to "
                  "itself, and must be equal",
                  call->count, rank,
                  uneven->counts[call->kind == CALL_SCATTERV ? SEND : RECV][rank]);
}

/* ---- Uneven blocks ---- */

struct side_extent {
    int blocks;
    struct block whole; /* spans them */
    size_t bytes;       /* in them */
    bool ascends;       /* each starts after the one before it ends */
};

static ALWAYS_INLINE cohort_status measure_side(const struct call *call, enum side side, int rank,
                                                int size, struct buffer *packed,
                                                struct side_extent *extent)
{
    const size_t element = type_size(call->type);
    *extent = (struct side_extent){call_block_count(call, side, rank, size),
                                   {call_buffer(call, side), call->count * element},
                                   call->count * element,
                                   true};
    if (shape_of(call)->extent[side] != UNEVEN_BLOCKS)
        return validate_even_side(call, side, rank, size);

    const char *prefix = call->kind != CALL_ALLTOALLV ? "" : side == SEND ? "send_" : "recv_";
    const size_t *counts = call->uneven->counts[side];
    const size_t *given = call->uneven->offsets[side];
    size_t *filled = NULL;
    if (extent->blocks && !counts)
        return REFUSE("%scounts is NULL", prefix);
    if (extent->blocks && !given) {
        TRY(buffer_reserve(packed, 2 * (size_t)size * sizeof *filled));
        call->uneven->offsets[side] = filled = (size_t *)packed->data + side * (size_t)size;
    }

    size_t end = 0, total = 0;
    for (int peer = 0; peer < extent->blocks; peer++) {
        const size_t offset = given ? given[peer] : (filled[peer] = total);
        size_t bytes = 0;
        if (counts[peer] == 0)
            continue;
        if (offset + counts[peer] < offset || overflows(offset + counts[peer], element, &bytes))
            return REFUSE("%scounts[%d] is %zu at offset %zu, which overflows the address space",
                          prefix, peer, counts[peer], offset);
        extent->ascends = extent->ascends && offset * element >= end;
        end = max_size(end, bytes);
        total += counts[peer];
    }
    extent->whole.bytes = end;
    extent->bytes = total * element;
    if (is_bad_buffer(extent->whole.data, total))
        return explain_buffer(buffer_name(call->kind, side), extent->whole.data, total);
    return COHORT_OK;
}

/* The sides' blocks may interleave in one array, so only blocks can clash. */
static cohort_status validate_sides_apart(const struct call *call, int rank, int size,
                                          struct transfers *list)
{
    list->count = 0;
    TRY(transfers_add_blocks(list, call, rank, size, 0));
    TRY(transfers_add_own_block(list, call, rank));
    return transfers_sides_overlap(list) ? explain_overlap(call) : COHORT_OK;
}

static cohort_status validate_receives_apart(const struct call *call, int size)
{
    const size_t *offsets = call->uneven->offsets[RECV];
    for (int i = 1; i < size; i++)
        for (int j = size <= MAX_COMPARED ? 0 : i - 1; j < i; j++)
            if (blocks_overlap(call_block(call, RECV, i), call_block(call, RECV, j)))
                return REFUSE("offsets %zu and %zu make the blocks from ranks %d and %d overlap",
                              offsets[j], offsets[i], j, i);
    return COHORT_OK;
}

cohort_status validate_uneven(const struct call *call, int rank, int size, struct buffer *offsets,
                              struct transfers *spare, size_t *bytes)
{
    struct side_extent send, recv;
    TRY(measure_side(call, SEND, rank, size, offsets, &send));
    TRY(measure_side(call, RECV, rank, size, offsets, &recv));
    *bytes = max_size(send.blocks ? send.bytes : 0, recv.blocks ? recv.bytes : 0);
    if (!send.blocks || !recv.blocks)
        return COHORT_OK;

    const size_t sent = call_count(call, SEND, rank);
    if (sent != call_count(call, RECV, rank))
        return explain_own_block(call, rank);
    if (blocks_overlap(send.whole, recv.whole) && !(sent && call_is_in_place(call, rank)))
        TRY(validate_sides_apart(call, rank, size, spare));
    return recv.ascends ? COHORT_OK : validate_receives_apart(call, size);
}

/* ---- Exact sums ---- */

cohort_status validate_exact_sum(const struct call *call)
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
        return explain_buffer("sums", sums.data, fields);
    if (count == 0)
        return COHORT_OK;
    size_t last = 0;
    if (overflows(count, sizeof(double), &terms.bytes) || overflows(stride, fields - 1, &last) ||
        overflows(last + count, sizeof(double), &terms.bytes))
        return REFUSE("count is %zu and stride is %zu, so %zu fields overflow the address space",
                      count, stride, fields);
    if (is_bad_buffer(terms.data, count))
        return explain_buffer("terms", terms.data, count);

    /* The sums may lie in a gap between fields. */
    for (size_t field = 0; blocks_overlap(terms, sums) && field < fields; field++) {
        char *const first = terms.data + field * stride * sizeof(double);
        if (blocks_overlap((struct block){first, count * sizeof(double)}, sums))
            return REFUSE("sums (%p) overlaps the terms of field %zu (%p)", call->recv, field,
                          (void *)first);
    }
    return COHORT_OK;
}
