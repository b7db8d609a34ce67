/* A call as other ranks see it: four words that they can compare, and that reports can show. */
#pragma once

#include "base/client.h"
#include "base/hash.h"

/* A label packs into one word what must be read at once. Collectives are numbered from 1. */
enum {
    LABEL_KIND_MASK = 0x3f,
    LABEL_OP_SHIFT = 6,
    LABEL_OP_MASK = 0xf,
    LABEL_WHEN_SHIFT = 10,
    LABEL_WHEN_MASK = 3,
    LABEL_REFUSED = 1 << 12,
    LABEL_INSIDE = 1 << 13, /* the rank has not left the call */
    LABEL_SEQUENCE_SHIFT = 16
};
static_assert(CALL_KIND_COUNT - 1 <= LABEL_KIND_MASK && LABEL_KIND_MASK >> LABEL_OP_SHIFT == 0,
              "a label must hold any kind of call");
static_assert(OP_COUNT - 1 <= LABEL_OP_MASK &&
                  LABEL_OP_MASK << LABEL_OP_SHIFT >> LABEL_WHEN_SHIFT == 0,
              "a label must hold any op");
static_assert((int)WHEN_ON_STREAM <= LABEL_WHEN_MASK &&
                  LABEL_WHEN_MASK << LABEL_WHEN_SHIFT < LABEL_REFUSED,
              "a label must hold any when");
static_assert(LABEL_INSIDE >> LABEL_SEQUENCE_SHIFT == 0, "the flags must lie below the sequence");
static_assert(sizeof(cohort_type) == 4 && sizeof(int) == 4, "a type and a root must share a word");

static inline uint64_t label_make(enum call_kind kind, uint64_t sequence)
{
    return sequence << LABEL_SEQUENCE_SHIFT | kind;
}

static inline enum call_kind label_kind(uint64_t label)
{
    return (enum call_kind)(label & LABEL_KIND_MASK);
}

static inline uint64_t label_sequence(uint64_t label)
{
    return label >> LABEL_SEQUENCE_SHIFT;
}

static inline bool label_is_message(uint64_t label)
{
    return call_shapes[label_kind(label)].is_message;
}

/* Can the call wait for one rank, rather than for all? */
static inline bool label_has_peers(uint64_t label)
{
    const enum call_kind kind = label_kind(label);
    return kind != CALL_WAIT_STREAM &&
           (call_shapes[kind].is_message || call_shapes[kind].is_halo || kind == CALL_PLAN_RUN);
}

static inline bool label_is_leaving(uint64_t label)
{
    return label_kind(label) == CALL_FREE || label_kind(label) == CALL_FINALIZE;
}

/* An external call is one that the client makes on MPI itself. It has data, but no `when`. */
static inline bool label_is_external(uint64_t label)
{
    return call_shapes[label_kind(label)].has_data &&
           !(label & (LABEL_WHEN_MASK << LABEL_WHEN_SHIFT | LABEL_REFUSED));
}

struct record {
    uint64_t label, count, type_and_root;
    /* A hash of this call and all before it, so that a later call still shows a mismatch. */
    uint64_t signature;
};

/* The record of a call in a group of `size` ranks, but for its number and signature. Its kind and
 * `when` are given apart, since the caller may have them as constants. */
static ALWAYS_INLINE struct record record_of(enum call_kind kind, enum when_kind when,
                                             const struct call *call, int size)
{
    const uint64_t op = call_shapes[kind].reduces ? (uint32_t)(call->op - COHORT_SUM) : 0;
    return (struct record){
        .label = label_make(kind, 0) | op << LABEL_OP_SHIFT | (uint64_t)when << LABEL_WHEN_SHIFT,
        .count = kind == CALL_ALLGATHERV       ? call_side_count(call, RECV, 0, size)
                 : call_shapes[kind].is_uneven ? 0
                                               : call->count,
        .type_and_root = (uint64_t)(uint32_t)call->type << 32 | (uint32_t)call->root};
}

static inline struct record record_make(const struct call *call, int size)
{
    return record_of(call->kind, (enum when_kind)call->when.kind, call, size);
}

/* The signature under check=off: only the kind, the bytes and the root. Ranks that differ in those
 * would read stale bytes from shared memory. */
COLD uint64_t record_sign_extent(uint64_t before, uint64_t label, uint64_t count,
                                 uint64_t type_and_root);

static inline bool record_same_call(const struct record *a, const struct record *b)
{
    return a->label == b->label && a->count == b->count && a->type_and_root == b->type_and_root;
}

/* The kind, type, op, root and count of the recorded call. */
struct call record_arguments(const struct record *record);

/* What a record's count stands for in a call of that kind: "count", "total" or "fields". */
const char *record_count_name(enum call_kind kind);

/* Adds "allreduce #41", or "send". */
void label_describe(struct text *text, const struct client *client, uint64_t label);

/* Adds "allreduce #41 (count=4, type=F64, op=SUM, when=now)". */
void record_describe(struct text *text, const struct client *client, const struct record *record,
                     unsigned alias);

/* How two calls differ, such as "the ranks differ in op". */
const char *record_difference(const struct record *a, const struct record *b);
