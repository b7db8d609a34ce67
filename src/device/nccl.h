/* A group's NCCL communicator. The group's GPU must be current in the calling thread. */
#pragma once

#include "base/layout.h"
#include "base/settings.h"
#include "base/transfers.h"
#include "base/wait.h"

struct nccl_route;

/* Fails, with the reason, unless a usable NCCL is installed. `*version` is such as 22809. */
cohort_status nccl_load(int *version);

/* For nccl_overlap=on. NCCL reads its variable only once, so after a start this does nothing. */
void nccl_ask_for_overlap(void);

/* What a route needs of its group. */
struct nccl_site {
    int ordinal;
    MPI_Comm comm;
    struct waiter *waiter;
    const struct layout *layout;
    const struct settings *settings;
};

/* Collective: rank 0 broadcasts the unique ID, and a tiny allreduce proves the communicator.
 * Succeeds on all ranks or on none. */
cohort_status nccl_open(struct nccl_route **route, struct nccl_site site);

/* Collective over the parent. `site` is NULL on a rank that needs no new route. Where a split is
 * not safe, or fails, `*route` stays NULL on all ranks of the colour, and nccl_open can serve
 * instead. An error means that the parent is lost. */
cohort_status nccl_split(struct nccl_route **route, const struct nccl_site *site, int color,
                         struct nccl_route *parent);

/* Is one still unfinished? */
bool nccl_has_stream_calls(struct nccl_route *route);

/* Waits for the calls still on streams. */
cohort_status nccl_drain(struct nccl_route *route);

/* False if NCCL did not let go in time, which it does not while a graph holds one of its calls. */
bool nccl_close(struct nccl_route *route);

/* Closes an idle route whose peers may close theirs much later. NCCL waits for them, so after a few
 * seconds that goes on in the background. */
void nccl_release(struct nccl_route *route);

/* What planning needs to know of the installed NCCL. */
struct nccl_abilities {
    bool has_block_copies; /* alltoall, gather and scatter */
    bool takes_any_stream; /* nccl_check_stream refuses nothing */
    bool overlaps;         /* with the calls of other groups */
};
struct nccl_abilities nccl_abilities(const struct nccl_route *route);

cohort_status nccl_check_stream(const struct nccl_route *route, void *stream);

/* If not, the even blocks of this kind of call need sends and receives. */
static ALWAYS_INLINE bool nccl_has_call(enum call_kind kind, struct nccl_abilities abilities)
{
    return abilities.has_block_copies ||
           (kind != CALL_ALLTOALL && kind != CALL_GATHER && kind != CALL_SCATTER);
}

/* Can NCCL give exactly the promised result? */
static ALWAYS_INLINE bool nccl_serves(enum call_kind kind, cohort_type type, cohort_op op)
{
    const unsigned lacked = 1U << COHORT_I16 | 1U << COHORT_U16 | 1U << COHORT_F64_INDEXED;
    /* Complex numbers add part by part, but do not multiply so. */
    const unsigned in_parts = 1U << COHORT_COMPLEX_F32 | 1U << COHORT_COMPLEX_F64;
    if (kind == CALL_SCAN || kind == CALL_EXSCAN || kind == CALL_SUM_EXACT)
        return false;
    if (!call_shapes[kind].reduces)
        return true;
    if (UNLIKELY((lacked | in_parts) >> type & 1) && (lacked >> type & 1 || op == COHORT_PROD))
        return false;
    return op <= COHORT_AVG;
}

/* ---- Launches. Those of a process start on the GPU in the order in which they were made. ---- */

/* NCCL's own call; or, if there are `transfers`, those and the own block of a collective `call`.
 * Transfers need no `call`. */
struct nccl_part {
    const struct call *call;
    const struct transfers *transfers;
};

/* Enqueues work on a cudaStream_t, with the group's GPU current, and waits for nothing. */
typedef cohort_status nccl_step(void *context, void *stream);

/* One launch: a step, then all parts in one NCCL group, then another step. Any may be missing. The
 * parts must not depend on each other. */
struct nccl_batch {
    const struct nccl_part *parts;
    int part_count;
    nccl_step *before, *after;
    void *context;
};

/* On the caller's stream, which may be capturing. nccl_poll gives `label` back. */
cohort_status nccl_start_on_stream(struct nccl_route *route, const struct nccl_batch *batch,
                                   void *stream, uint64_t label);

/* The same, compiled for one part on its call's stream. */
cohort_status nccl_start_call_on_stream(struct nccl_route *route, const struct call *call,
                                        const struct transfers *transfers, uint64_t label);

/* On the route's stream, after the legacy default stream. It waits for no peer: a first use, and
 * whatever follows one, is left to a helper thread. The batch and its parts are free on return, but
 * the steps may run on that thread, and need their context until the ticket is done. */
struct nccl_ticket;
cohort_status nccl_start(struct nccl_route *route, const struct nccl_batch *batch,
                         struct nccl_ticket **ticket);

/* Tickets are tested in any order. One that is done goes back to its route, which frees all. */
cohort_status nccl_test(struct nccl_ticket *ticket, bool *done);
cohort_status nccl_wait(struct nccl_ticket *ticket);

/* Counts of calls on the GPU. */
struct backlog {
    uint64_t finished, pending;
};

/* Of the route's tickets, as far as nccl_test and nccl_poll have seen. It never blocks. */
struct backlog nccl_ticket_backlog(const struct nccl_route *route);

/* The calls on streams, which the host may never wait for. */
struct stream_progress {
    uint64_t launched, completed;
    uint64_t label;  /* of the oldest that is unfinished */
    bool has_graphs; /* whose replays cannot be seen, but can fail */
};

/* Gives NCCL's asynchronous error, and the count of those calls that are over. It does neither if
 * it would have to wait. */
cohort_status nccl_look(struct nccl_route *route, uint64_t *completed);

/* For a thread of cohort's own. It can block inside CUDA, but it waits for no launch. */
cohort_status nccl_poll(struct nccl_route *route, struct stream_progress *progress);

/* Ends the kernels of a failed call, and drops the launches that are queued. The route can then
 * only be closed. False if its first use of a peer is stuck inside NCCL, which nothing can end. */
bool nccl_abort(struct nccl_route *route);

/* For a process about to end. It may hang, and no NCCL call of cohort's returns after it. */
void nccl_abort_all(void);
