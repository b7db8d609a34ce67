/* A call, described once as a plain struct. Every route runs this struct. */
#pragma once

#include "base/shapes.h"
#include "base/types.h"
#include "base/util.h"

/* 0 is left out, so that a zeroed cohort_when is refused. */
enum when_kind { WHEN_NOW = 1, WHEN_LATER, WHEN_ON_STREAM, WHEN_PLANNED };

enum route { ROUTE_NONE, ROUTE_NCCL, ROUTE_SHM, ROUTE_MPI, ROUTE_STAGED, ROUTE_COUNT };
extern const char *const route_names[ROUTE_COUNT];

enum side { SEND, RECV };

static inline enum side other_side(enum side side)
{
    return side == SEND ? RECV : SEND;
}

/* Bits, so that the kinds of several buffers can be joined. A side without data has 0. */
enum memory_kind { IN_HOST = 1, IN_DEVICE = 2 };

/* Indexed by side. Planning fills in offsets that the caller left NULL. */
struct uneven {
    const size_t *counts[2], *offsets[2];
};

struct messages {
    const cohort_outgoing *sends;
    const cohort_incoming *recvs;
    int counts[2];
};

/* Of each field of an exact sum. */
struct terms {
    size_t count, stride;
};

/* The fields of a halo's call; its `count` tells how many. */
struct fields {
    void *const *data;
    cohort_halo *halo;
};

struct call {
    enum call_kind kind;
    cohort_type type;
    cohort_op op;
    int root;
    const void *send;
    void *recv;
    size_t count;
    cohort_when when;
    union {
        struct uneven *uneven;
        const struct messages *messages;
        const struct terms *terms;
        const struct fields *fields;
        cohort_plan *persistent;
        const struct reduction *reduction; /* once it has been planned for the host */
    };
};

static inline const struct call_shape *shape_of(const struct call *call)
{
    return &call_shapes[call->kind];
}

/* Field by field, as the caller has just pushed them: one wide load would stall. */
static ALWAYS_INLINE cohort_when when_copy(cohort_when when)
{
    return (cohort_when){when.kind, when.target};
}

/* How many blocks `rank` has on a side: 0, 1 or `size`. */
static ALWAYS_INLINE int call_block_count(const struct call *call, enum side side, int rank,
                                          int size)
{
    const struct call_shape *shape = shape_of(call);
    if (shape->root_only[side] && rank != call->root)
        return 0;
    if (call->kind == CALL_EXSCAN && side == RECV && rank == 0)
        return 0;
    ASSUME(size > 0);
    return shape->extent[side] <= ONE_BLOCK ? shape->extent[side] : size;
}

struct block {
    char *data;
    size_t bytes;
};

static inline bool blocks_overlap(struct block a, struct block b)
{
    const uintptr_t ahead = (uintptr_t)a.data - (uintptr_t)b.data;
    return (UNLIKELY(ahead < b.bytes) && a.bytes) || (UNLIKELY(-ahead < a.bytes) && b.bytes);
}

static inline char *call_buffer(const struct call *call, enum side side)
{
    return side == SEND ? (char *)call->send : call->recv;
}

/* The elements for or from `peer`, on a side that this rank has. */
static inline size_t call_count(const struct call *call, enum side side, int peer)
{
    return shape_of(call)->extent[side] == UNEVEN_BLOCKS ? call->uneven->counts[side][peer]
                                                         : call->count;
}

/* The block for or from `peer`, on a side that this rank has. A NULL buffer has empty blocks. */
static ALWAYS_INLINE struct block call_block(const struct call *call, enum side side, int peer)
{
    size_t count = call->count;
    size_t offset = shape_of(call)->extent[side] == ONE_BLOCK ? 0 : (size_t)peer * count;
    if (shape_of(call)->extent[side] == UNEVEN_BLOCKS) {
        count = call->uneven->counts[side][peer];
        offset = call->uneven->offsets[side][peer];
    }
    char *buffer = call_buffer(call, side);
    if (count == 0 || !buffer)
        return (struct block){NULL, 0};
    const size_t element = type_size(call->type);
    return (struct block){buffer + offset * element, count * element};
}

/* At most `bytes` of a block, from `offset` on. */
static inline struct block block_part(struct block block, size_t offset, size_t bytes)
{
    if (offset >= block.bytes)
        return (struct block){NULL, 0};
    return (struct block){block.data + offset, min_size(bytes, block.bytes - offset)};
}

/* In a collective that only moves data, does a block go from one rank to the other? */
static inline bool call_connects(const struct call *call, int from, int to)
{
    const struct call_shape *shape = shape_of(call);
    return (!shape->root_only[SEND] || from == call->root) &&
           (!shape->root_only[RECV] || to == call->root);
}

/* The elements that `rank` sends to `peer`, or receives from it, in such a collective. */
static inline size_t call_count_with(const struct call *call, enum side side, int rank, int peer)
{
    return (side == SEND ? call_connects(call, rank, peer) : call_connects(call, peer, rank))
               ? call_count(call, side, peer)
               : 0;
}

/* A part of the block that `rank` sends to itself; empty if there is none, or it is in place. */
struct own_part {
    char *to;
    const char *from;
    size_t bytes;
};

static ALWAYS_INLINE struct own_part call_own_part(const struct call *call, int rank, size_t offset,
                                                   size_t bytes)
{
    if (!call_connects(call, rank, rank))
        return (struct own_part){0};
    const struct block from = block_part(call_block(call, SEND, rank), offset, bytes);
    const struct block to = block_part(call_block(call, RECV, rank), offset, bytes);
    return (struct own_part){to.data, from.data, from.data && from.data != to.data ? to.bytes : 0};
}

void call_copy_own_block(const struct call *call, int rank, size_t offset, size_t bytes);

/* The same call on other buffers, whose blocks hold `count` elements. */
static inline struct call call_on(const struct call *call, const void *send, void *recv,
                                  size_t count)
{
    struct call piece = *call;
    piece.send = send;
    piece.recv = recv;
    piece.count = count;
    return piece;
}

/* Either direction's message, in one form. */
struct message {
    void *data;
    size_t count;
    int peer, tag;
};

static inline struct message message_at(const struct messages *messages, enum side side, int index)
{
    if (side == SEND) {
        const cohort_outgoing *out = &messages->sends[index];
        return (struct message){(void *)out->data, out->count, out->peer, out->tag};
    }
    const cohort_incoming *in = &messages->recvs[index];
    return (struct message){in->data, in->count, in->peer, in->tag};
}

/* The elements that `rank` has on one side. */
size_t call_side_count(const struct call *call, enum side side, int rank, int size);

/* The bytes that `rank` has on its fuller side. */
size_t call_bytes(const struct call *call, int rank, int size);

/* The first byte that `rank` really has on one side of a collective, or NULL. */
static ALWAYS_INLINE void *call_first_byte(const struct call *call, enum side side, int rank,
                                           int size)
{
    const int blocks = call_block_count(call, side, rank, size);
    if (shape_of(call)->extent[side] != UNEVEN_BLOCKS)
        return blocks && call->count ? call_buffer(call, side) : NULL;
    char *data = NULL;
    for (int peer = 0; peer < blocks && !data; peer++)
        data = call_block(call, side, peer).data;
    return data;
}

/* Is the block that `rank` sends to itself where it must go? It must have both sides. */
static ALWAYS_INLINE bool call_is_in_place(const struct call *call, int rank)
{
    return shape_of(call)->in_place &&
           call_block(call, SEND, rank).data == call_block(call, RECV, rank).data;
}

/* Do the sides, in even blocks of `block` bytes, overlap other than in the in-place form? */
static ALWAYS_INLINE bool call_sides_clash(const struct call *call, size_t block, int rank,
                                           int size)
{
    const size_t sent = block * (size_t)call_block_count(call, SEND, rank, size);
    const size_t received = block * (size_t)call_block_count(call, RECV, rank, size);
    return blocks_overlap((struct block){call_buffer(call, SEND), sent},
                          (struct block){call->recv, received}) &&
           !call_is_in_place(call, rank);
}

/* Has a collective no data on any rank? That is so of a barrier too. */
static inline bool call_is_empty(const struct call *call)
{
    return call->count == 0 && !shape_of(call)->is_uneven;
}

/* An allreduce of cohort's own, in place. */
static inline struct call call_to_combine(void *data, size_t count, cohort_type type, cohort_op op)
{
    return (struct call){CALL_ALLREDUCE, type, op, .send = data, .recv = data, .count = count};
}
