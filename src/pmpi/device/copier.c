#include "pmpi/device/copier.h"

#include "base/buffer.h"
#include "device/pointers.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

enum { PIECE_BYTES = 1 << 20, RUNS_PER_PIECE = 256 };

/* Its runs lie in it one after another, without gaps. */
struct piece {
    char *pinned;
    MPI_Count used;
    int count;
    struct run runs[RUNS_PER_PIECE];
};

struct copier {
    enum direction direction;
    char *device, *host;
    int gpu;
    struct piece pieces[2], *filling, *in_flight;
    struct copier *next;
};

/* It grows to as many copiers as there have been threads copying at once. */
static struct {
    pthread_mutex_t lock;
    struct copier *idle;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

static cohort_status take(struct copier **taken, int gpu)
{
    pthread_mutex_lock(&pool.lock);
    if ((*taken = pool.idle))
        pool.idle = pool.idle->next;
    pthread_mutex_unlock(&pool.lock);
    if (*taken)
        return COHORT_OK;
    TRY(pointers_load_runtime());
    void *pinned = aligned_alloc((size_t)sysconf(_SC_PAGESIZE), 2 * PIECE_BYTES);
    const cohort_status status =
        pinned ? pointer_pin(pinned, 2 * PIECE_BYTES, gpu) : fail_for_memory(2 * PIECE_BYTES);
    if (status != COHORT_OK) {
        free(pinned);
        return status;
    }
    struct copier *made = *taken = layer_allocate(1, sizeof *made);
    made->pieces[0].pinned = pinned;
    made->pieces[1].pinned = (char *)pinned + PIECE_BYTES;
    made->filling = &made->pieces[0];
    made->in_flight = &made->pieces[1];
    return COHORT_OK;
}

cohort_status copier_start(struct copier **copier, enum direction direction, char *device,
                           char *host, int gpu)
{
    TRY(take(copier, gpu));
    (*copier)->direction = direction;
    (*copier)->device = device;
    (*copier)->host = host;
    (*copier)->gpu = gpu;
    return COHORT_OK;
}

/* The stream may hold a kernel that waits for a peer, which may in turn wait for this rank's MPI.
 */
static void drive_and_yield(void)
{
    layer_drive_mpi();
    sched_yield();
}

cohort_status copier_await(int gpu)
{
    return pointer_await_copies(gpu, drive_and_yield);
}

/* Not `base + offset`, which is undefined for MPI_BOTTOM. */
static char *address_at(const char *base, MPI_Count offset)
{
    return (char *)((uintptr_t)base + (uintptr_t)offset);
}

static void copy_on_host(const struct copier *copier, const struct piece *piece)
{
    char *pinned = piece->pinned;
    for (const struct run *run = piece->runs; run < piece->runs + piece->count; run++) {
        for (MPI_Count row = 0; row < run->rows; row++, pinned += run->bytes) {
            char *host = address_at(copier->host, run->offset + row * run->stride);
            if (copier->direction == TO_HOST)
                memcpy(host, pinned, (size_t)run->bytes);
            else
                memcpy(pinned, host, (size_t)run->bytes);
        }
    }
}

static cohort_status start_on_device(const struct copier *copier, const struct piece *piece)
{
    char *pinned = piece->pinned;
    for (const struct run *run = piece->runs; run < piece->runs + piece->count; run++) {
        const struct pitched ends[] = {
            [TO_HOST] = {pinned, (size_t)run->bytes},
            [TO_DEVICE] = {address_at(copier->device, run->offset), (size_t)run->stride}};
        TRY(pointer_start_copy(ends[copier->direction], ends[!copier->direction],
                               (size_t)run->bytes, (size_t)run->rows, copier->gpu));
        pinned += run->rows * run->bytes;
    }
    return COHORT_OK;
}

/* Hands the filled piece to the GPU, and takes the other one back. */
static cohort_status swap_pieces(struct copier *copier)
{
    struct piece *filled = copier->filling, *landed = copier->in_flight;
    if (copier->direction == TO_DEVICE)
        copy_on_host(copier, filled);
    if (landed->count > 0)
        TRY(copier_await(copier->gpu));
    TRY(start_on_device(copier, filled));
    if (copier->direction == TO_HOST)
        copy_on_host(copier, landed);
    landed->used = landed->count = 0;
    copier->filling = landed;
    copier->in_flight = filled;
    return COHORT_OK;
}

/* Adds rows that each fit a piece, at a stride that CUDA takes. */
static cohort_status add_rows(struct copier *copier, struct run run)
{
    while (run.rows > 0) {
        if (copier->filling->count == RUNS_PER_PIECE ||
            copier->filling->used + run.bytes > PIECE_BYTES)
            TRY(swap_pieces(copier));
        struct piece *piece = copier->filling;
        const MPI_Count room = (PIECE_BYTES - piece->used) / run.bytes;
        const MPI_Count rows = run.rows < room ? run.rows : room;
        piece->runs[piece->count++] = (struct run){run.offset, run.bytes, rows, run.stride};
        piece->used += rows * run.bytes;
        run.offset += rows * run.stride;
        run.rows -= rows;
    }
    return COHORT_OK;
}

cohort_status copier_add(struct copier *copier, struct run run)
{
    if (run.rows > 1 && run.stride == run.bytes)
        run = (struct run){run.offset, run.bytes * run.rows, 1, 0};
    if (run.bytes > 0 && run.bytes <= PIECE_BYTES && run.stride >= run.bytes &&
        run.stride <= MAX_PITCH)
        return add_rows(copier, run);
    for (MPI_Count row = 0; row < run.rows; row++)
        for (MPI_Count at = 0; at < run.bytes; at += PIECE_BYTES)
            TRY(add_rows(copier,
                         (struct run){run.offset + row * run.stride + at,
                                      run.bytes - at < PIECE_BYTES ? run.bytes - at : PIECE_BYTES,
                                      1, 0}));
    return COHORT_OK;
}

cohort_status copier_finish(struct copier *copier, cohort_status status)
{
    /* After a failure the GPU may still write to its pieces, so it does not go back to the pool. */
    TRY(status);
    TRY(swap_pieces(copier));
    TRY(swap_pieces(copier));
    pthread_mutex_lock(&pool.lock);
    copier->next = pool.idle;
    pool.idle = copier;
    pthread_mutex_unlock(&pool.lock);
    return COHORT_OK;
}

cohort_status copier_copy(enum direction direction, char *device, char *host, size_t bytes, int gpu)
{
    struct copier *copier = NULL;
    TRY(copier_start(&copier, direction, device, host, gpu));
    return copier_finish(copier, copier_add(copier, (struct run){0, (MPI_Count)bytes, 1, 0}));
}
