#include "turns.h"

#include "counts.h"
#include "simulate.h"

#include <math.h>
#include <string.h>
#include <ucontext.h>

enum { STACK_BYTES = 48 << 10 };

/* The handles of requests. */
enum { SENDING = 1, RECEIVED, REDUCING };

struct envelope {
    struct envelope *next;
    const void *data;
    int bytes, source, tag;
};

struct rank {
    cohort_group group;
    ucontext_t context;
    bool has_ended;
    struct envelope *inbox;
    int unmatched;   /* of its sends */
    int collectives; /* that it has joined */
    void *result;    /* of the latest */
    uint64_t costs[COST_COUNT];
};

/* Each collective waits for all ranks, so no more than two are under way. */
static struct collective {
    int joined;
    size_t bytes;
    int64_t words[ERROR_CAPACITY / sizeof(int64_t)];
} collectives[2];

static struct rank *ranks, *running;
static ucontext_t scheduler;
static void (*program_of_all)(cohort_group *group);

static void end_turn(void)
{
    swapcontext(&running->context, &scheduler);
}

/* ---- Messages ---- */

static void count_message(int bytes)
{
    running->costs[MESSAGES]++;
    running->costs[BYTES] += (uint64_t)bytes;
}

static void post(int peer, const void *data, int bytes, int tag)
{
    struct envelope **end = &ranks[peer].inbox;
    while (*end)
        end = &(*end)->next;
    *end = malloc(sizeof **end);
    **end = (struct envelope){NULL, data, bytes, running->group.layout.rank, tag};
    running->unmatched++;
    count_message(bytes);
}

static struct envelope *matched;

static int probe(int tag, MPI_Status *status)
{
    struct envelope **link = &running->inbox;
    while (*link && (*link)->tag != tag)
        link = &(*link)->next;
    if (!(matched = *link))
        return 0;
    *link = matched->next;
    status->MPI_SOURCE = matched->source;
    return 1;
}

static void receive(void *data)
{
    memcpy(data, matched->data, (size_t)matched->bytes);
    ranks[matched->source].unmatched--;
    count_message(matched->bytes);
    free(matched);
}

/* ---- Collectives, all in place ---- */

static void combine(int64_t *to, const void *from, int count, MPI_Datatype type, MPI_Op op)
{
    const int64_t *words = from;
    int ours[2];
    memcpy(ours, to, sizeof ours);
    if (type == MPI_INT || type == MPI_2INT) {
        if (op == MPI_MAX ? *(const int *)from > ours[0] : *(const int *)from < ours[0])
            memcpy(to, from, type == MPI_INT ? sizeof(int) : sizeof ours);
        return;
    }
    for (int i = 0; i < count; i++)
        to[i] = op == MPI_SUM ? to[i] + words[i] : words[i] > to[i] ? words[i] : to[i];
}

/* Without an op, it is a broadcast from rank 0. */
static void join(void *data, int count, MPI_Datatype type, MPI_Op op)
{
    struct collective *collective = &collectives[++running->collectives % 2];
    collective->joined %= running->group.layout.size;
    collective->bytes = (size_t)count * bytes_of_type(type);
    if (op == MPI_OP_NULL ? running == ranks : collective->joined == 0)
        memcpy(collective->words, data, collective->bytes);
    else if (op != MPI_OP_NULL)
        combine(collective->words, data, count, type, op);
    collective->joined++;
    running->result = data;
    running->costs[BYTES] += collective->bytes;
}

static bool has_result(void)
{
    const struct collective *collective = &collectives[running->collectives % 2];
    if (collective->joined < running->group.layout.size)
        return false;
    memcpy(running->result, collective->words, collective->bytes);
    return true;
}

static void await_result(void)
{
    while (!has_result())
        end_turn();
}

static bool is_done(MPI_Request request)
{
    return AS_NUMBER(request) == SENDING    ? running->unmatched == 0
           : AS_NUMBER(request) == REDUCING ? has_result()
                                            : true;
}

SIMULATE(MPI_Comm_rank, *rank = running->group.layout.rank, MPI_Comm comm, int *rank)
SIMULATE(MPI_Comm_size, *size = running->group.layout.size, MPI_Comm comm, int *size)
SIMULATE(MPI_Issend, (post(peer, data, bytes, tag), *request = AS_HANDLE(MPI_Request, SENDING)),
         const void *data, int bytes, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
         MPI_Request *request)
SIMULATE(MPI_Improbe, *found = probe(tag, status), int peer, int tag, MPI_Comm comm, int *found,
         MPI_Message *message, MPI_Status *status)
SIMULATE(MPI_Get_count, *bytes = matched->bytes, const MPI_Status *status, MPI_Datatype type,
         int *bytes)
SIMULATE(MPI_Imrecv, (receive(data), *request = AS_HANDLE(MPI_Request, RECEIVED)), void *data,
         int room, MPI_Datatype type, MPI_Message *message, MPI_Request *request)
SIMULATE(MPI_Test, *done = is_done(*request), MPI_Request *request, int *done, MPI_Status *status)
SIMULATE(MPI_Iallreduce, (join(recv, count, type, op), *request = AS_HANDLE(MPI_Request, REDUCING)),
         const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
         MPI_Request *request)
SIMULATE(MPI_Allreduce, (join(recv, count, type, op), await_result()), const void *send, void *recv,
         int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
SIMULATE(MPI_Bcast, (join(data, count, type, MPI_OP_NULL), await_result()), void *data, int count,
         MPI_Datatype type, int root, MPI_Comm comm)

cohort_status __wrap_waiter_pause_in_mpi(struct waiter *waiter, struct wait *wait);
cohort_status __wrap_waiter_pause_in_mpi(struct waiter *waiter, struct wait *wait)
{
    (void)waiter, (void)wait;
    end_turn();
    return COHORT_OK;
}

/* These groups keep no records of their calls. */
cohort_status __wrap_monitor_compare(struct monitor *monitor, int peers);
cohort_status __wrap_monitor_compare(struct monitor *monitor, int peers)
{
    (void)monitor, (void)peers;
    return COHORT_OK;
}

/* ---- The job ---- */

static void run_rank(void)
{
    program_of_all(&running->group);
    pending_free(&running->group.host.mpi.pending);
    running->has_ended = true;
}

static void start_rank(struct rank *rank, int size, void *stack)
{
    rank->group.layout = (struct layout){.rank = (int)(rank - ranks), .size = size};
    getcontext(&rank->context);
    rank->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    rank->context.uc_link = &scheduler;
    makecontext(&rank->context, run_rank, 0);
}

static bool take_turn(struct rank *rank)
{
    running = rank;
    steps = 0;
    if (!running->has_ended)
        swapcontext(&scheduler, &running->context);
    running->costs[STEPS] += steps;
    return !running->has_ended;
}

struct costs turns_run(int size, void (*program)(cohort_group *group))
{
    char *stacks = malloc((size_t)size * STACK_BYTES);
    ranks = calloc((size_t)size, sizeof *ranks);
    program_of_all = program;
    memset(collectives, 0, sizeof collectives);
    for (int rank = 0; rank < size; rank++)
        start_rank(&ranks[rank], size, stacks + (size_t)rank * STACK_BYTES);
    for (bool goes_on = true; goes_on;) {
        goes_on = false;
        for (int rank = 0; rank < size; rank++)
            goes_on = take_turn(&ranks[rank]) || goes_on;
    }

    struct costs costs = {0};
    for (int rank = 0; rank < size; rank++) {
        for (enum cost cost = 0; cost < COST_COUNT; cost++) {
            costs.mean[cost] += (double)ranks[rank].costs[cost] / size;
            costs.most[cost] = fmax(costs.most[cost], (double)ranks[rank].costs[cost]);
        }
    }
    free(ranks);
    free(stacks);
    return costs;
}
