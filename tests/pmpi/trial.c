#include "pmpi/trial.h"

#include "support/random.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GUARD_BYTES = 64 };

int world_rank, world_size;

/* ---- Seeing what reaches MPI ---- */

static _Thread_local MPI_Comm watched;
static _Thread_local int sightings;

int trial_watch(MPI_Comm comm)
{
    const int seen = sightings;
    watched = comm;
    sightings = 0;
    return seen;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each MPI has its own names. */
#define SPY(name, parameters, ...) \
    INTERPOSE(name, parameters, sightings += comm == watched, __VA_ARGS__)
#define REDUCTION const void *s, void *r, int n, MPI_Datatype t, MPI_Op op
#define MOVE const void *s, int sn, MPI_Datatype st, void *r, int n, MPI_Datatype t
SPY(PMPI_Barrier, (MPI_Comm comm), comm)
SPY(PMPI_Bcast, (void *r, int n, MPI_Datatype t, int root, MPI_Comm comm), r, n, t, root, comm)
SPY(PMPI_Allreduce, (REDUCTION, MPI_Comm comm), s, r, n, t, op, comm)
SPY(PMPI_Reduce, (REDUCTION, int root, MPI_Comm comm), s, r, n, t, op, root, comm)
SPY(PMPI_Reduce_scatter_block, (REDUCTION, MPI_Comm comm), s, r, n, t, op, comm)
SPY(PMPI_Allgather, (MOVE, MPI_Comm comm), s, sn, st, r, n, t, comm)
SPY(PMPI_Alltoall, (MOVE, MPI_Comm comm), s, sn, st, r, n, t, comm)
SPY(PMPI_Gather, (MOVE, int root, MPI_Comm comm), s, sn, st, r, n, t, root, comm)
SPY(PMPI_Scatter, (MOVE, int root, MPI_Comm comm), s, sn, st, r, n, t, root, comm)
#define SENT const void *s, int sn, MPI_Datatype st
#define RECEIVED void *r, int n, MPI_Datatype t
#define SENT_V const void *s, const int *sn, const int *sd, MPI_Datatype st
#define RECEIVED_V void *r, const int *n, const int *d, MPI_Datatype t
SPY(PMPI_Allgatherv, (SENT, RECEIVED_V, MPI_Comm comm), s, sn, st, r, n, d, t, comm)
SPY(PMPI_Alltoallv, (SENT_V, RECEIVED_V, MPI_Comm comm), s, sn, sd, st, r, n, d, t, comm)
SPY(PMPI_Gatherv, (SENT, RECEIVED_V, int root, MPI_Comm comm), s, sn, st, r, n, d, t, root, comm)
SPY(PMPI_Scatterv, (SENT_V, RECEIVED, int root, MPI_Comm comm), s, sn, sd, st, r, n, t, root, comm)
SPY(PMPI_Reduce_scatter,
    (const void *s, void *r, const int *n, MPI_Datatype t, MPI_Op op, MPI_Comm comm), s, r, n, t,
    op, comm)
SPY(PMPI_Scan, (REDUCTION, MPI_Comm comm), s, r, n, t, op, comm)
SPY(PMPI_Exscan, (REDUCTION, MPI_Comm comm), s, r, n, t, op, comm)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

bool trial_warm_up(MPI_Comm comm, int max_calls)
{
    for (int call = 0; call < max_calls; call++) {
        trial_watch(comm);
        MPI_Barrier(comm);
        if (trial_watch(comm) == 0)
            return true;
    }
    return false;
}

/* ---- One call ---- */

struct argument {
    void *data;
    int count;
    MPI_Datatype type;
};

#define EITHER(name) (is_direct ? PMPI_##name : MPI_##name)
static int call(const struct trial *trial, struct argument s, struct argument r, bool is_direct)
{
    MPI_Comm comm = trial->comm;
    const int root = trial->root;
    switch (trial->kind) {
    case BCAST:
        return EITHER(Bcast)(r.data, r.count, r.type, root, comm);
    case ALLREDUCE:
        return EITHER(Allreduce)(s.data, r.data, r.count, r.type, trial->op, comm);
    case REDUCE:
        return EITHER(Reduce)(s.data, r.data, r.count, r.type, trial->op, root, comm);
    case REDUCE_SCATTER:
        return EITHER(Reduce_scatter_block)(s.data, r.data, r.count, r.type, trial->op, comm);
    case ALLGATHER:
        return EITHER(Allgather)(s.data, s.count, s.type, r.data, r.count, r.type, comm);
    case ALLTOALL:
        return EITHER(Alltoall)(s.data, s.count, s.type, r.data, r.count, r.type, comm);
    case GATHER:
        return EITHER(Gather)(s.data, s.count, s.type, r.data, r.count, r.type, root, comm);
    case SCATTER:
        return EITHER(Scatter)(s.data, s.count, s.type, r.data, r.count, r.type, root, comm);
    default:
        return EITHER(Barrier)(comm);
    }
}

/* Makes one element of a type that holds `data`'s address, and has the extent of a block. */
static void address_absolutely(struct argument *argument)
{
    MPI_Aint address = 0;
    MPI_Get_address(argument->data, &address);
    MPI_Type_create_hindexed(1, &argument->count, &address, argument->type, &argument->type);
    MPI_Type_commit(&argument->type);
    argument->data = MPI_BOTTOM;
    argument->count = 1;
}

static int call_on(const struct trial *trial, const struct side sides[2], void *const data[2],
                   bool is_direct)
{
    int rank = 0;
    MPI_Comm_rank(trial->comm, &rank);
    const bool is_rooted = trial->kind == REDUCE || trial->kind >= GATHER;
    const int own = trial->kind == SCATTER ? RECV : SEND;
    struct argument arguments[2];
    for (int side = SEND; side <= RECV; side++) {
        arguments[side] = (struct argument){data[side], sides[side].count, sides[side].type};
        if (trial->from_bottom)
            address_absolutely(&arguments[side]);
    }
    /* What MPI must ignore is made unusable. */
    struct argument passed[2] = {arguments[SEND], arguments[RECV]};
    if (is_rooted && rank != trial->root && trial->kind == REDUCE)
        passed[RECV].data = NULL;
    else if (is_rooted && rank != trial->root)
        passed[!own] = (struct argument){NULL, -1, MPI_DATATYPE_NULL};
    else if (trial->in_place && trial->kind != BCAST)
        passed[own] = (struct argument){MPI_IN_PLACE, -1, MPI_DATATYPE_NULL};

    int class = 0;
    MPI_Error_class(call(trial, passed[SEND], passed[RECV], is_direct), &class);
    for (int side = SEND; trial->from_bottom && side <= RECV; side++)
        MPI_Type_free(&arguments[side].type);
    return class;
}

/* ---- Buffers ---- */

static void *allocate(size_t bytes)
{
    void *data = calloc(bytes, 1);
    if (!data)
        abort();
    return data;
}

static void copy(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

const struct memory host_memory = {allocate, free, copy};

/* Sums and products of the small numbers are exact, so their order does not show. */
static void fill(char *data, size_t bytes, enum values values, int type_size, uint64_t seed)
{
    const size_t step = values == ANY_BITS       ? 1
                        : values == SMALL_FLOATS ? sizeof(float)
                        : values == TRUTHS       ? (size_t)type_size
                                                 : sizeof(double);
    for (size_t at = 0; at + step <= bytes; at += step) {
        const uint64_t bits = random_next(&seed) >> 8;
        const double small = (double)(bits % 8) - 3.5;
        if (values == SMALL_FLOATS)
            memcpy(data + at, &(float){(float)small}, step);
        else if (values == SMALL_DOUBLES)
            memcpy(data + at, &small, step);
        else
            data[at] = (char)(values == TRUTHS ? bits % 2 : bits);
    }
}

static size_t block_bytes(const struct side *side)
{
    MPI_Aint lower_bound = 0;
    MPI_Aint extent = 0;
    MPI_Type_get_extent(side->type, &lower_bound, &extent);
    return (size_t)extent * (size_t)side->count;
}

struct trial trial_of_ints(enum kind kind, int count)
{
    const struct side ints = {MPI_INT, count, NULL};
    return (struct trial){kind, MPI_COMM_WORLD, {ints, ints}, MPI_SUM, .root = world_size - 1};
}

enum outcome trial_run(const struct trial *trial)
{
    struct side sides[2] = {trial->sides[SEND], trial->sides[RECV]};
    if (trial->kind <= REDUCE_SCATTER)
        sides[SEND] = (struct side){sides[RECV].type, sides[RECV].count, sides[SEND].memory};
    void *expected[2];
    void *given[2];
    size_t bytes[2];
    for (int side = SEND; side <= RECV; side++) {
        int type_size = 0;
        MPI_Type_size(sides[side].type, &type_size);
        bytes[side] = block_bytes(&sides[side]) * (size_t)world_size + GUARD_BYTES;
        expected[side] = allocate(bytes[side]);
        fill(expected[side], bytes[side], trial->values, type_size,
             2 * (uint64_t)world_rank + (uint64_t)side + 1);
        sides[side].memory = sides[side].memory ? sides[side].memory : &host_memory;
        given[side] = sides[side].memory->allocate(bytes[side]);
        sides[side].memory->copy(given[side], expected[side], bytes[side]);
    }

    trial_watch(trial->comm);
    const int class = call_on(trial, sides, given, false);
    enum outcome outcome = trial_watch(trial->comm) ? FORWARDED : ROUTED;
    if (class != call_on(trial, sides, expected, true))
        outcome = DIFFERED;
    else if (class != MPI_SUCCESS)
        outcome = REFUSED;

    for (int side = SEND; side <= RECV; side++) {
        /* MPI may leave anything in the rest of that buffer. */
        const bool is_spent = trial->kind == REDUCE_SCATTER && trial->in_place && side == RECV;
        char *found = allocate(bytes[side]);
        sides[side].memory->copy(found, given[side], bytes[side]);
        if (memcmp(found, expected[side], is_spent ? block_bytes(&sides[side]) : bytes[side]) != 0)
            outcome = DIFFERED;
        sides[side].memory->release(given[side]);
        free(expected[side]);
        free(found);
    }
    if (outcome == DIFFERED) {
        char name[MPI_MAX_OBJECT_NAME] = "";
        MPI_Type_get_name(sides[RECV].type, name, &(int){0});
        fprintf(stderr, "rank %d: call %d differs for %d of \"%s\"%s, with error class %d\n",
                world_rank, trial->kind, sides[RECV].count, name,
                trial->in_place ? " in place" : "", class);
    }
    return outcome;
}

static void *repeat(void *argument)
{
    struct trial *trial = argument;
    enum outcome outcome = FORWARDED;
    bool is_right = true;
    for (int i = 0; i < 50; i++)
        is_right = (outcome = trial_run(trial)) != DIFFERED && is_right;
    MPI_Comm_free(&trial->comm);
    return is_right && outcome == ROUTED ? trial : NULL;
}

bool trial_run_on_threads(const struct trial *trial)
{
    enum { THREADS = 3 };
    struct trial own[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        own[i] = *trial;
        MPI_Comm_dup(trial->comm, &own[i].comm);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, repeat, &own[(i + world_rank) % THREADS]);
    bool passed = true;
    for (int i = 0; i < THREADS; i++) {
        void *result = NULL;
        pthread_join(threads[i], &result);
        passed = passed && result;
    }
    return passed;
}

int trial_main(const struct test *tests, size_t count, int argc, char **argv)
{
    const int wanted = getenv("WITHOUT_THREADS") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE;
    int level = 0;
    MPI_Init_thread(NULL, NULL, wanted, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    const int status = level >= wanted ? suite_run(tests, count, argc, argv) : 1;
    MPI_Finalize();
    return status;
}
