#include "pmpi/plan.h"

#include "device/pointers.h"

#include <limits.h>

/* False if MPI would refuse the operand. A side without blocks counts as dense. */
static inline bool measure(struct region *region, const struct operand *operand, int blocks,
                           size_t *bytes)
{
    region->blocks = blocks;
    if (blocks == 0) {
        region->block.base = NULL;
        region->element.is_dense = true;
        return true;
    }
    /* Field by field, as they were just written: a wider load would stall. */
    region->block.base = operand->base;
    region->block.count = operand->count;
    region->block.type = operand->type;
    if (operand->base == MPI_IN_PLACE || operand->count < 0)
        return false;
    const MPI_Count size = datatype_entry(operand->type)->size;
    if (size)
        region->element = (struct footprint){size, size, 0, size, true};
    else if (!datatype_measure(operand, &region->element))
        return false;
    size_t total = 0;
    return !__builtin_mul_overflow((size_t)operand->count, (size_t)region->element.size, bytes) &&
           !__builtin_mul_overflow(*bytes, (size_t)blocks, &total) &&
           (operand->base || !region->element.is_dense || total == 0);
}

static inline bool sides_clash(const struct plan *plan, int rank)
{
    const struct region *send = &plan->sides[SEND];
    const struct region *recv = &plan->sides[RECV];
    if (!send->blocks || !recv->blocks || !send->element.is_dense || !recv->element.is_dense)
        return false;
    const uintptr_t from = (uintptr_t)send->block.base;
    const uintptr_t to = (uintptr_t)recv->block.base;
    const size_t bytes = plan->block_bytes;
    if (from >= to + bytes * (size_t)recv->blocks || to >= from + bytes * (size_t)send->blocks)
        return false;
    const size_t own = bytes * (size_t)rank;
    return !shape_of(&plan->call)->in_place ||
           from + (send->blocks > 1 ? own : 0) != to + (recv->blocks > 1 ? own : 0);
}

/* One buffer for both sides is erroneous, but each MPI lets some such calls pass. A rank may
 * forward only those that fail, since its peers are routing theirs. */
static bool mpi_refuses_alias(const struct mpi_call *given)
{
#ifdef OPEN_MPI
    /* A trial would reach the program, as this error is raised on MPI_COMM_WORLD. */
    if (given->kind == CALL_ALLREDUCE)
        return given->sides[RECV].count > 1;
#endif
    return pointer_gpu(given->sides[RECV].base) == NO_GPU && mpi_call_alone(given) != MPI_SUCCESS;
}

enum reason plan_buffers(struct plan *plan, const struct mpi_call *given, int rank, int size)
{
    struct call *call = &plan->call;
    const struct call_shape *shape = shape_of(call);
    if (call->root < 0 || call->root >= size)
        return REASON_ERRONEOUS;

    /* `own` is the side that may be in place, and `whole` the one that then holds both. */
    const enum side own = in_place_side(call->kind);
    const enum side whole = other_side(own);
    int blocks[2] = {call_block_count(call, SEND, rank, size),
                     call_block_count(call, RECV, rank, size)};
    if (call->kind == CALL_BROADCAST && blocks[SEND])
        blocks[RECV] = 0;
    const bool has_both = blocks[SEND] && blocks[RECV];
    plan->is_in_place = has_both && given->sides[own].base == MPI_IN_PLACE;
    size_t bytes[2] = {0, 0};
    if (!measure(&plan->sides[whole], &given->sides[whole], blocks[whole], &bytes[whole]))
        return REASON_ERRONEOUS;
    if (plan->is_in_place) {
        plan->sides[own] = plan->sides[whole];
        plan->sides[own].blocks = blocks[own];
        if (blocks[own] < blocks[whole])
            plan->sides[own].block.base = region_block(&plan->sides[whole], rank);
        bytes[own] = bytes[whole];
    } else if (!measure(&plan->sides[own], &given->sides[own], blocks[own], &bytes[own])) {
        return REASON_ERRONEOUS;
    }

    plan->is_lopsided = has_both && bytes[SEND] != bytes[RECV];
    if (plan->is_lopsided)
        return shape->is_rooted ? REASON_NONE : REASON_ERRONEOUS;
    plan->block_bytes = bytes[SEND] | bytes[RECV];
    if (plan->block_bytes == 0 && shape->has_data)
        return REASON_EMPTY;
    char *send = plan->sides[SEND].block.base;
    char *recv = plan->sides[RECV].block.base;
    if (has_both && send == recv && send && !plan->is_in_place && mpi_refuses_alias(given))
        return REASON_ERRONEOUS;

    call->send = send;
    call->recv = recv;
    call->count = shape->reduces ? (size_t)given->sides[RECV].count : plan->block_bytes;
    plan->sides_clash = sides_clash(plan, rank);
    /* Some rank may have to pack its blocks, and MPI_Pack counts in ints. */
    return !shape->reduces && plan->block_bytes > INT_MAX ? REASON_TOO_LARGE : REASON_NONE;
}
