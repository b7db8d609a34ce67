/* What the layer keeps for each of the program's communicators, as an attribute. */
#pragma once

#include "pmpi/group_cache.h"
#include "pmpi/layer.h"

struct comm_state {
    _Atomic(MPI_Comm) comm;
    enum reason reason; /* why it has no group */
    struct cached_group *cached;
    int rank, size;
    uint64_t use, next_attempt; /* the same on every rank */
    struct comm_state *next;
};

/* Asking MPI for an attribute takes longer than all else that the layer does. States are recycled,
 * never freed, so a stale entry only fails to match. */
enum { COMM_CACHE_BITS = 8 };
extern struct comm_state *_Atomic comm_cache[1 << COMM_CACHE_BITS];

void comms_start(void);

struct comm_state *comm_find_slowly(MPI_Comm comm);

/* NULL, with the error set, if there is no memory. */
static inline struct comm_state *comm_find(MPI_Comm comm)
{
    /* Acquire, both: a state that names this communicator has been filled in. */
    struct comm_state *state =
        atomic_load_explicit(&comm_cache[HANDLE_HASH(comm, COMM_CACHE_BITS)], memory_order_acquire);
    if (state && atomic_load_explicit(&state->comm, memory_order_acquire) == comm)
        return state;
    return comm_find_slowly(comm);
}

/* Collective. */
void comm_ask_for_group(struct comm_state *state);

/* Counts a call on a communicator without a group. Collective, since it may give it one. */
static inline enum reason comm_note_use(struct comm_state *state, size_t bytes)
{
    enum { BYTES_PER_USE = 64 << 10 };
    state->use += 1 + bytes / BYTES_PER_USE;
    if (state->use >= state->next_attempt)
        comm_ask_for_group(state);
    return state->reason;
}

/* Frees or disconnects a communicator, by `release`. */
int comm_release(MPI_Comm *comm, int (*release)(MPI_Comm *comm));
