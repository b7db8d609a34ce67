#include "waiting_ranks.h"

#include "counts.h"
#include "simulate.h"
#include "support/suite.h"

#include <string.h>

/* The query keeps what it sends until it is freed, so `data` is no copy. */
struct letter {
    struct letter *next;
    const void *data;
    int bytes, source, tick;
};

struct inbox {
    struct letter *first, *last;
};

struct rank {
    struct monitor monitor;
    struct layout layout;
    struct inbox queries, answers;
};

struct simulation simulation;
static struct rank *ranks, *running;
static struct layout world;
static char *pages;
static int tick;

/* ---- MPI and the clock, as the running rank sees them ---- */

static struct inbox *inbox_of(struct rank *rank, int tag)
{
    return tag == TAG_STRAGGLER_QUERY ? &rank->queries : &rank->answers;
}

static void post(struct inbox *inbox, const void *data, int bytes)
{
    struct letter *letter = malloc(sizeof *letter);
    *letter = (struct letter){NULL, data, bytes, running->layout.rank, tick};
    *(inbox->first ? &inbox->last->next : &inbox->first) = letter;
    inbox->last = letter;
    simulation.messages++;
    simulation.bytes += (size_t)bytes;
}

static int probe(const struct inbox *inbox, MPI_Status *status)
{
    if (!inbox->first || inbox->first->tick == tick)
        return 0;
    status->MPI_SOURCE = inbox->first->source;
    return 1;
}

static void drop_first(struct inbox *inbox)
{
    struct letter *letter = inbox->first;
    inbox->first = letter->next;
    free(letter);
}

static void take(struct inbox *inbox, void *data, int room)
{
    if (inbox->first->bytes > room)
        abort();
    memcpy(data, inbox->first->data, (size_t)inbox->first->bytes);
    drop_first(inbox);
}

SIMULATE(MPI_Isend, post(inbox_of(&ranks[peer], tag), data, bytes), const void *data, int bytes,
         MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request)
SIMULATE(MPI_Request_free, 0, MPI_Request *request)
SIMULATE(MPI_Iprobe, *found = probe(inbox_of(running, tag), status), int peer, int tag,
         MPI_Comm comm, int *found, MPI_Status *status)
SIMULATE(MPI_Recv, take(inbox_of(running, tag), data, room), void *data, int room,
         MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Status *status)

double __wrap_clock_seconds(void);
double __wrap_clock_seconds(void)
{
    return tick;
}

/* ---- The ranks ---- */

/* The query reads nothing from the records on, so the pages overlap there. That saves 1.6 GB. */
enum { PAGE_STRIDE = offsetof(struct recorder_page, records) };

static void open_rank(int number)
{
    static const struct settings settings = {.check = CHECK_ALL};
    struct layout *layout = &ranks[number].layout;
    *layout = world;
    layout->rank = number;
    layout->node = number / FULL_NODE;
    layout->local_rank = number % FULL_NODE;
    layout->local_size = layout_node_size(layout, layout->node);
    layout->local_ranks = world.by_node + world.node_start[layout->node];

    struct monitor *monitor = &ranks[number].monitor;
    char *first_page = pages + (size_t)layout->local_ranks[0] * PAGE_STRIDE;
    monitor->layout = layout;
    monitor->settings = &settings;
    monitor->checks.passed = simulation.sequence - 1;
    monitor->recorder = (struct recorder){{first_page, PAGE_STRIDE, .parts = layout->local_size},
                                          .rank = layout->local_rank,
                                          .size = layout->local_size};
    monitor->recorder.own = recorder_page(&monitor->recorder, layout->local_rank);
    monitor->recorder.own->published = simulation.sequence - 1;
}

void ranks_open(int size, uint64_t sequence)
{
    simulation = (struct simulation){.size = size, .sequence = sequence};
    world = (struct layout){.size = size, .node_of = calloc((size_t)size, sizeof(int))};
    for (int rank = 0; rank < size; rank++)
        world.node_of[rank] = rank / FULL_NODE;
    CU_ASSERT_FALSE_FATAL(layout_number_nodes(&world, size));

    const size_t bytes = (size_t)size * PAGE_STRIDE + sizeof(struct recorder_page);
    pages = memset(aligned_alloc(_Alignof(struct recorder_page), bytes), 0, bytes);
    ranks = calloc((size_t)size, sizeof *ranks);
    for (int rank = 0; rank < size; rank++)
        open_rank(rank);
}

void ranks_close(void)
{
    for (struct rank *rank = ranks; rank < ranks + simulation.size; rank++) {
        straggler_query_free(&rank->monitor.query);
        while (rank->queries.first)
            drop_first(&rank->queries);
    }
    free(ranks);
    free(pages);
    layout_free(&world);
}

void ranks_arrive(int rank)
{
    struct monitor *monitor = &ranks[rank].monitor;
    monitor->recorder.own->published = simulation.sequence;
    watch_enter(&monitor->watch, label_make(CALL_BARRIER, simulation.sequence), 0);
}

bool ranks_has_come(int rank)
{
    return watch_label(&ranks[rank].monitor.watch) != 0;
}

const struct straggler_query *ranks_query(int rank)
{
    return &ranks[rank].monitor.query;
}

bool ranks_tick(double share)
{
    const size_t before = simulation.messages;
    int failures = 0;
    tick++;
    for (running = ranks; running < ranks + simulation.size; running++) {
        running->monitor.watch.deadline_share = share;
        if (ranks_has_come(running->layout.rank))
            failures += straggler_query_poll(&running->monitor) != COHORT_OK;
    }
    CU_ASSERT_EQUAL(failures, 0);
    return simulation.messages > before;
}
