/* Turns one of the program's calls into one of cohort's. Whether a correct call can be routed
 * follows only from what all ranks share: its op and type if it reduces, else its bytes. */
#pragma once

#include "pmpi/blocks.h"
#include "pmpi/route/wording.h"
#include "pmpi/type_layout.h"

#include <limits.h>

/* The blocks that this rank has on one side. MPI_IN_PLACE has been resolved. */
struct region {
    struct operand block; /* the first one */
    struct footprint element;
    int blocks;
    size_t bytes; /* in all of them */
    /* Only if they are uneven. */
    const struct mpi_call *given;
    enum side side;
};

/* Beyond this, a rank does not keep a second copy of a move. MPI packs in pieces instead. */
enum { MAX_PACKED_BYTES = 2 << 20 };

struct translation {
    struct call call; /* its buffers are the regions' addresses */
    struct uneven uneven;
    uint16_t alias;
    size_t block_bytes;
    struct region sides[2];
    bool is_in_place, is_too_large_to_pack;
    bool sides_clash; /* they overlap, in a way that cohort does not take */
    bool is_lopsided; /* this rank's block differs in size from the rest; nothing else is set */
};

/* The part that needs no look at the buffers, and that most forwarded calls get no further than. */
static ALWAYS_INLINE enum reason translate_op(enum call_kind kind, struct call *call,
                                              const struct mpi_call *given)
{
    *call = (struct call){
        .kind = kind, .type = COHORT_U8, .root = given->root, .when = {WHEN_NOW, NULL}};
    if (kind == CALL_BARRIER)
        call->type = 0;
    /* Where a scan has one operand, MPI gives that as it is, and cohort gives 0 or 1. */
    if ((kind == CALL_SCAN || kind == CALL_EXSCAN) &&
        (given->op == MPI_LAND || given->op == MPI_LOR))
        return REASON_RESULT_MAY_DIFFER;
    return call_shapes[kind].reduces ? datatype_reduction(given->sides[RECV].type, given->op, call)
                                     : REASON_NONE;
}

/* A correct call's block_bytes, if a predefined type makes it plain to see, or else 0. */
static inline size_t guess_block_bytes(enum call_kind kind, const struct mpi_call *given, int rank)
{
    const bool is_root = rank == given->root;
    const bool by_send = kind == (is_root ? CALL_SCATTER : CALL_GATHER);
    const struct operand *operand = &given->sides[by_send ? SEND : RECV];
    if (operand->count <= 0 || (uint64_t)operand->count > INT32_MAX / LARGEST_REDUCIBLE)
        return 0;
    return (size_t)operand->count * datatype_entry(operand->type)->size;
}

struct placed {
    char *data;
    MPI_Count count;
};

static inline struct placed region_block(const struct region *region, int index)
{
    const struct typed_block block =
        region->given
            ? blocks_listed_at(region->given->function, &region->given->sides[region->side], index)
            : (struct typed_block){region->block.count, index * (MPI_Count)region->block.count,
                                   region->block.type};
    /* The base may be MPI_BOTTOM. */
    return (struct placed){(char *)((uintptr_t)region->block.base +
                                    (uintptr_t)(block.displacement * region->element.extent)),
                           block.count};
}

/* False if MPI would refuse the type. */
static ALWAYS_INLINE bool measure_element(MPI_Datatype type, struct footprint *element)
{
    const MPI_Count size = datatype_entry(type)->size;
    const struct type_layout *layout = size ? NULL : type_layout_of(type);
    *element = layout ? layout->footprint : (struct footprint){size, size, 0, size, true};
    return size || layout;
}

/* False if MPI would refuse the operand. A side without blocks counts as dense. */
static ALWAYS_INLINE bool region_measure(struct region *region, const struct operand *operand,
                                         int blocks, size_t *bytes)
{
    region->blocks = blocks;
    region->bytes = 0;
    region->given = NULL;
    if (blocks == 0) {
        region->block.base = NULL;
        region->element.is_dense = true;
        return true;
    }
    /* Field by field: one wide load would stall. */
    region->block.base = operand->base;
    region->block.count = operand->count;
    region->block.type = operand->type;
    if (operand->base == MPI_IN_PLACE || operand->count < 0)
        return false;
    /* MPICH does not look at the type of an empty message. */
    return (measure_element(operand->type, &region->element) || operand->count == 0) &&
           !__builtin_mul_overflow((size_t)operand->count, (size_t)region->element.size, bytes) &&
           !__builtin_mul_overflow(*bytes, (size_t)blocks, &region->bytes) &&
           (operand->base || !region->element.is_dense || region->bytes == 0);
}

/* The rest of the translation. Without a reason, the regions are set. */
static ALWAYS_INLINE enum reason translate_buffers(enum call_kind kind, struct translation *work,
                                                   const struct mpi_call *given, int rank, int size)
{
    const struct call *call = &(const struct call){.kind = kind, .root = given->root};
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
    /* Rank 0 gets no result from an exclusive scan, but may have its input there. */
    if (kind == CALL_EXSCAN && given->sides[SEND].base == MPI_IN_PLACE)
        blocks[RECV] = 1;
    const bool has_both = blocks[SEND] && blocks[RECV];
    work->is_in_place = has_both && given->sides[own].base == MPI_IN_PLACE;
    size_t bytes[2] = {0, 0};
    if (!region_measure(&work->sides[whole], &given->sides[whole], blocks[whole], &bytes[whole]))
        return REASON_ERRONEOUS;
    if (work->is_in_place) {
        work->sides[own] = work->sides[whole];
        work->sides[own].blocks = blocks[own];
        if (blocks[own] < blocks[whole])
            work->sides[own].block.base = region_block(&work->sides[whole], rank).data;
        bytes[own] = bytes[whole];
        work->sides[own].bytes = bytes[own] * (size_t)blocks[own];
    } else if (!region_measure(&work->sides[own], &given->sides[own], blocks[own], &bytes[own])) {
        return REASON_ERRONEOUS;
    }

    work->is_lopsided = has_both && bytes[SEND] != bytes[RECV];
    if (work->is_lopsided)
        return kind == CALL_ALLTOALL ? REASON_UNEQUAL_SIDES : REASON_NONE;
    work->block_bytes = bytes[SEND] | bytes[RECV];
    if (work->block_bytes == 0 && shape->has_data)
        return REASON_EMPTY;
    char *send = work->sides[SEND].block.base;
    char *recv = work->sides[RECV].block.base;
    if (has_both && send == recv && send && !work->is_in_place && mpi_call_refuses_alias(given))
        return REASON_ERRONEOUS;

    work->call.send = send;
    work->call.recv = recv;
    work->call.count = shape->reduces ? (size_t)given->sides[RECV].count : work->block_bytes;
    work->sides_clash =
        has_both && work->sides[SEND].element.is_dense && work->sides[RECV].element.is_dense &&
        call_sides_clash(&(struct call){kind, COHORT_U8, .root = given->root, .send = send,
                                        .recv = recv, .count = work->block_bytes},
                         work->block_bytes, rank, size);
    work->is_too_large_to_pack =
        !shape->reduces &&
        work->block_bytes * (size_t)(shape->has_block_per_rank ? size : 1) > MAX_PACKED_BYTES;
    work->alias = wording_alias(
        kind, given, shape->has_data ? work->sides[blocks[RECV] ? RECV : SEND].block.type : 0);
    /* Some rank may have to pack its blocks, and MPI_Pack counts in ints. */
    return !shape->reduces && work->block_bytes > INT_MAX ? REASON_TOO_LARGE : REASON_NONE;
}

/* Can cohort work on the program's buffers as they are? */
static inline bool needs_no_packing(const struct translation *work)
{
    return work->sides[SEND].element.is_dense && work->sides[RECV].element.is_dense &&
           !work->sides_clash;
}

/* Do only the two ends of a block know its size? */
static ALWAYS_INLINE bool uneven_is_known_in_pairs(enum call_kind kind)
{
    return call_shapes[kind].is_uneven && kind != CALL_ALLGATHERV;
}

/* Must the ranks vote on it, even if all their buffers are host memory? */
static ALWAYS_INLINE bool translation_needs_vote(const struct translation *work)
{
    return work->is_too_large_to_pack || uneven_is_known_in_pairs(work->call.kind);
}
