/* Each collective: who sends which block to whom, and how it is called. */
#pragma once

#include "cube.h"

#include <stdbool.h>

#define COLLECTIVES(X) \
    X(barrier)         \
    X(broadcast)       \
    X(allreduce)       \
    X(reduce)          \
    X(reduce_scatter)  \
    X(scan)            \
    X(exscan)          \
    X(allgather)       \
    X(alltoall)        \
    X(gather)          \
    X(scatter)         \
    X(allgatherv)      \
    X(alltoallv)       \
    X(gatherv)         \
    X(scatterv)        \
    X(exchange)        \
    X(halo)            \
    X(plan)

#define AS_KIND(name) KIND_##name,
enum kind { COLLECTIVES(AS_KIND) COLLECTIVE_COUNT };

enum { PLANNED_CALLS = 4 }; /* allreduces in a plan */

enum party { NOBODY, EVERYONE, THE_ROOT, NEIGHBOURS };
enum combination { NO_RANKS, ALL_RANKS, RANKS_UP_TO_MINE, RANKS_BELOW_MINE };

struct collective {
    const char *name;
    enum party senders, receivers;
    enum combination combines;
    bool splits_send, splits_recv; /* that buffer has a block for each partner */
    bool uneven;
};
extern const struct collective collective_table[COLLECTIVE_COUNT];

/* One collective at one size, as this rank sees it. */
struct job {
    enum kind kind;
    cohort_type type;
    cohort_op op;
    size_t count;     /* in an average block */
    size_t blocks;    /* in a split buffer, or in a plan; else 1 */
    size_t own_count; /* in a buffer that is not split */
    size_t *counts;   /* of each block in a split buffer */
    size_t *offsets;
    int *int_counts, *int_offsets; /* the same for MPI */
    MPI_Datatype mpi_type;
    MPI_Op mpi_op;
    struct cube *cube; /* of a halo, whose two blocks are faces */
    cohort_group *group;
    int rank, size;
    void *stream; /* to enqueue on; NULL to wait for each call */
    bool later;   /* each call is started and then waited for */
    bool alloc;   /* cohort's side has buffers from cohort_alloc */
};

struct call {
    const struct job *job;
    void *send, *recv;
    cohort_plan *plan;
    int root;
    size_t serial; /* makes each call's data differ from the last one's */
};

/* Where a part of `recv` comes from. */
struct piece {
    size_t offset, count;
    int source; /* unused in a reduction */
    size_t source_offset;
};

/* The larger buffer has about `bytes`, and at least one element in each block. */
struct job job_make(enum kind kind, cohort_type type, cohort_op op, size_t bytes,
                    cohort_group *group);
struct job job_make_halo(int axis, size_t edge, cohort_group *group);
void job_free(struct job *job);

/* Of the larger buffer. */
size_t job_bytes(const struct job *job);

/* Bus bandwidth over algorithm bandwidth, as nccl-tests defines it. */
double job_bus_factor(const struct job *job);

/* The elements that this rank supplies, and the number of pieces that it receives. */
size_t call_send_count(const struct call *call);
size_t call_piece_count(const struct call *call);
struct piece call_piece(const struct call *call, size_t index);

/* Makes the call as a program would: through cohort, or through plain MPI or NCCL. */
typedef void runner(const struct call *call);

runner *runner_cohort(const struct job *job);

/* The committed plan of a call of that kind. Collective. */
cohort_plan *plan_make(const struct call *call);

/* NULL where MPI has no such type, op or size. It packs a halo by hand. */
runner *runner_mpi(struct job *job);
runner run_halo_with_datatypes;

/* In an exchange, block 0 goes to and comes from the previous rank, and block 1 the next. */
static inline int neighbour(const struct job *job, size_t block)
{
    if (block == 0)
        return job->rank == 0 ? job->size - 1 : job->rank - 1;
    return job->rank == job->size - 1 ? 0 : job->rank + 1;
}
