/* The memory that a communicator's ranks share. It is an anonymous file, which peers open through
 * /proc of the process that made the id: that works across network and mount namespaces, and
 * leaves nothing behind however the job ends. */
#include "gpusim/nccl/comm.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RECHECK_TIME (100 * MILLISECOND)

struct address {
    uint64_t nonce;
    int pid, file;
};

/* The ids made here whose ranks have yet to arrive. Under the lock. */
static struct offer {
    int file;
    struct segment *segment;
    struct offer *next;
} * offers;

static struct segment *map_segment(int file, size_t size)
{
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (start == MAP_FAILED)
        sim_violation("cannot map %zu bytes for a communicator: %s", size, strerror(errno));
    return start;
}

static void withdraw_used_offers(void)
{
    LOCKED;
    for (struct offer **link = &offers; *link;) {
        struct offer *offer = *link;
        if (offer->segment->size == 0 || offer->segment->arrivals < offer->segment->size) {
            link = &offer->next;
            continue;
        }
        *link = offer->next;
        munmap(offer->segment, sizeof *offer->segment);
        close(offer->file);
        free(offer);
    }
}

ncclResult_t segment_create(ncclUniqueId *id)
{
    withdraw_used_offers();
    struct address address = {.pid = getpid()};
    if (getrandom(&address.nonce, sizeof address.nonce, 0) < 0)
        return nccl_fail(ncclSystemError, "getrandom: %s", strerror(errno));
    char name[32];
    snprintf(name, sizeof name, "gpusim-%016" PRIx64, address.nonce);
    address.file = memfd_create(name, MFD_CLOEXEC);
    if (address.file < 0 || ftruncate(address.file, sizeof(struct segment)) != 0)
        return nccl_fail(ncclSystemError, "cannot make a unique id: %s", strerror(errno));

    LOCKED;
    struct offer *offer = sim_allocate(1, sizeof *offer);
    *offer =
        (struct offer){address.file, map_segment(address.file, sizeof(struct segment)), offers};
    offer->segment->nonce = address.nonce;
    offers = offer;
    *id = (ncclUniqueId){0};
    memcpy(id, &address, sizeof address);
    return ncclSuccess;
}

/* The link's text is checked first, so that a stale id opens no unrelated file. */
static int open_segment(const ncclUniqueId *id)
{
    struct address address;
    memcpy(&address, id, sizeof address);
    char path[64];
    char wanted[64];
    char target[64] = "";
    snprintf(path, sizeof path, "/proc/%d/fd/%d", address.pid, address.file);
    snprintf(wanted, sizeof wanted, "/memfd:gpusim-%016" PRIx64, address.nonce);
    if (readlink(path, target, sizeof target - 1) < 0 || strstr(target, wanted) != target)
        return -1;
    return open(path, O_RDWR | O_CLOEXEC);
}

static ncclResult_t attach(struct ncclComm *comm, int file)
{
    struct segment *header = map_segment(file, sizeof *header);
    int size = 0;
    if (atomic_compare_exchange_strong(&header->size, &size, comm->size))
        size = comm->size;
    munmap(header, sizeof *header);
    if (size != comm->size)
        return nccl_fail(ncclInvalidUsage, "rank %d expects %d ranks, but another expects %d",
                         comm->rank, comm->size, size);

    const size_t ranks = (size_t)size;
    const size_t slots_at = sizeof *header + ranks * sizeof(struct member);
    const size_t channels_at = slots_at + 2 * ranks * sizeof(struct slot);
    comm->segment_size = channels_at + ranks * ranks * sizeof(struct channel);
    if (ftruncate(file, (off_t)comm->segment_size) != 0)
        return nccl_fail(ncclSystemError, "cannot size a communicator: %s", strerror(errno));
    LOCKED; /* an abort on another thread rings this segment */
    comm->segment = map_segment(file, comm->segment_size);
    comm->slots = (struct slot *)((char *)comm->segment + slots_at);
    comm->channels = (struct channel *)((char *)comm->segment + channels_at);
    return ncclSuccess;
}

static ncclResult_t check_in(const struct ncclComm *comm)
{
    struct member *self = member_of(comm, comm->rank);
    int nobody = 0;
    if (!atomic_compare_exchange_strong(&self->pid, &nobody, getpid()))
        return nccl_fail(ncclInvalidUsage, "rank %d has already used this unique id", comm->rank);
    const char *host = getenv("NCCL_HOSTID");
    if (host)
        snprintf(self->host, sizeof self->host, "%s", host);
    else
        gethostname(self->host, sizeof self->host - 1);
    memcpy(self->bus_id, sim_gpu(comm->device)->bus_id, sizeof self->bus_id);
    self->version = nccl_version();
    comm->segment->arrivals++;
    return ncclSuccess;
}

static bool shares_host(const struct ncclComm *comm, int rank)
{
    return strcmp(member_of(comm, rank)->host, member_of(comm, comm->rank)->host) == 0;
}

int segment_local_ranks(const struct ncclComm *comm)
{
    int count = 0;
    for (int rank = 0; rank < comm->size; rank++)
        count += shares_host(comm, rank);
    return count;
}

static ncclResult_t check_peers(const struct ncclComm *comm)
{
    const struct member *self = member_of(comm, comm->rank);
    for (int rank = 0; rank < comm->size; rank++) {
        const struct member *peer = member_of(comm, rank);
        if (peer->version != self->version)
            return nccl_fail(ncclInvalidUsage, "rank %d has NCCL %d, but rank %d has %d",
                             comm->rank, self->version, rank, peer->version);
        if (peer != self && shares_host(comm, rank) && strcmp(peer->bus_id, self->bus_id) == 0)
            return nccl_fail(ncclInvalidUsage, "Duplicate GPU detected: ranks %d and %d use %s",
                             comm->rank, rank, self->bus_id);
    }
    return ncclSuccess;
}

ncclResult_t segment_join(struct ncclComm *comm, const ncclUniqueId *id)
{
    const int file = open_segment(id);
    if (file < 0)
        return nccl_fail(ncclRemoteError, "the unique id is unknown, used, or its maker has ended");
    const ncclResult_t attached = attach(comm, file);
    close(file);
    TRY_NCCL(attached);
    TRY_NCCL(check_in(comm));
    TRY_NCCL(segment_barrier(comm));
    withdraw_used_offers();
    TRY_NCCL(check_peers(comm));
    return segment_barrier(comm);
}

void segment_close(struct ncclComm *comm)
{
    if (comm->segment)
        munmap(comm->segment, comm->segment_size);
    comm->segment = NULL;
}

void segment_ring(const struct ncclComm *comm, int rank)
{
    atomic_uint *bell = &member_of(comm, rank)->bell;
    ++*bell;
    syscall(SYS_futex, bell, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void segment_ring_all(const struct ncclComm *comm)
{
    for (int rank = 0; rank < comm->size; rank++)
        segment_ring(comm, rank);
}

void segment_sleep(const struct ncclComm *comm, unsigned seen, int64_t patience)
{
    const struct timespec limit = {.tv_nsec = patience};
    syscall(SYS_futex, &member_of(comm, comm->rank)->bell, FUTEX_WAIT, seen, &limit, NULL, 0);
}

static ncclResult_t await_ranks(const struct ncclComm *comm, rank_test *holds, bool abortable)
{
    /* NCCL polls its bootstrap sockets without sleep. A short wait spares the tests' cores. */
    const int64_t spins_from = comm->joined ? NEVER : sim_now() + SECOND;
    for (int rank = 0; rank < comm->size;) {
        const unsigned seen = member_of(comm, comm->rank)->bell;
        if (holds(comm, rank))
            rank++;
        else if (abortable && is_aborted(comm))
            return nccl_fail(ncclInternalError, "the communicator was aborted");
        else if (sim_now() > spins_from)
            sched_yield();
        else
            segment_sleep(comm, seen, RECHECK_TIME);
    }
    return ncclSuccess;
}

ncclResult_t segment_await(const struct ncclComm *comm, rank_test *holds)
{
    return await_ranks(comm, holds, true);
}

static bool reached_barrier(const struct ncclComm *comm, int rank)
{
    return member_of(comm, rank)->barriers >= member_of(comm, comm->rank)->barriers;
}

ncclResult_t segment_barrier(const struct ncclComm *comm)
{
    member_of(comm, comm->rank)->barriers++;
    segment_ring_all(comm);
    return segment_await(comm, reached_barrier);
}

static bool lets_go(const struct ncclComm *comm, int rank)
{
    const struct member *peer = member_of(comm, rank);
    return peer->leaving || peer->pid == getpid() || !shares_host(comm, rank) ||
           kill(peer->pid, 0) != 0;
}

void segment_await_local_peers(const struct ncclComm *comm)
{
    member_of(comm, comm->rank)->leaving = true;
    segment_ring_all(comm);
    await_ranks(comm, lets_go, false);
}
