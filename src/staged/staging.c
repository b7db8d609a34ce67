#include "staged/staging.h"

#include <string.h>

enum { BOUNCE_BUFFERS = DEVICE_MARKS, USUAL_BYTES = BOUNCE_BUFFERS * BOUNCE_BYTES };

cohort_status staging_open(struct staging *staging, int ordinal, struct host *host, MPI_Comm comm,
                           struct waiter *waiter)
{
    struct device *device = NULL;
    if (ordinal >= 0)
        TRY(device_open(&device, ordinal, USUAL_BYTES));
    staging_close(staging, false);
    *staging = (struct staging){host,
                                waiter,
                                comm,
                                device,
                                .usual = device ? device_staging(device) : malloc(USUAL_BYTES),
                                .bounce_bytes = BOUNCE_BYTES};
    return staging->usual ? COHORT_OK : fail_for_memory(USUAL_BYTES);
}

void staging_close(struct staging *staging, bool has_failed)
{
    if (!staging->device)
        free(staging->usual);
    device_close(staging->device, has_failed);
    buffer_free(&staging->lanes);
    buffer_free(&staging->carrier);
    staging_free_calls(staging);
    *staging = (struct staging){0};
}

cohort_status staging_follow(struct staging *staging, cohort_when when,
                             const enum memory_kind kinds[2])
{
    return (kinds[SEND] | kinds[RECV]) & IN_DEVICE ? device_follow(staging->device, when)
                                                   : COHORT_OK;
}

cohort_status staging_reserve(struct staging *staging, size_t bytes,
                              const enum memory_kind kinds[2])
{
    if (bytes <= BOUNCE_BYTES)
        return COHORT_OK;
    /* A copy on memory that is not pinned would block, outside MPI, until the stream is free. */
    TRY(staging_flush(staging, (kinds[SEND] | kinds[RECV]) & IN_DEVICE));
    if (!(staging->larger = malloc(BOUNCE_BUFFERS * bytes)))
        return fail_for_memory(BOUNCE_BUFFERS * bytes);
    staging->bounce_bytes = bytes;
    return COHORT_OK;
}

void staging_release(struct staging *staging)
{
    free(staging->larger);
    staging->larger = NULL;
    staging->bounce_bytes = BOUNCE_BYTES;
}

cohort_status staging_copy(struct staging *staging, void *to, const void *from, size_t bytes,
                           enum memory_kind kind)
{
    if (kind == IN_DEVICE)
        return device_copy(staging->device, to, from, bytes);
    memcpy(to, from, bytes);
    return COHORT_OK;
}

static int mark_of(enum side side, size_t parity)
{
    return 2 * (int)side + (int)(parity % 2);
}

cohort_status staging_mark(struct staging *staging, enum side side, size_t parity,
                           enum memory_kind kind)
{
    return kind == IN_DEVICE ? device_mark(staging->device, mark_of(side, parity)) : COHORT_OK;
}

cohort_status staging_await(struct staging *staging, enum side side, size_t parity,
                            enum memory_kind kind)
{
    return kind == IN_DEVICE ? device_await(staging->device, mark_of(side, parity), staging->waiter)
                             : COHORT_OK;
}

cohort_status staging_flush(struct staging *staging, enum memory_kind kind)
{
    TRY(staging_mark(staging, SEND, 0, kind));
    return staging_await(staging, SEND, 0, kind);
}

cohort_status staging_copy_now(struct staging *staging, enum side side, char *to, const char *from,
                               size_t bytes, enum memory_kind kind)
{
    if (kind != IN_DEVICE)
        return bytes ? staging_copy(staging, to, from, bytes, kind) : COHORT_OK;
    char *bounce = staging_buffer(staging, side, 0);
    for (size_t offset = 0; offset < bytes; offset += BOUNCE_BYTES) {
        const size_t length = min_size(BOUNCE_BYTES, bytes - offset);
        TRY(staging_copy(staging, bounce, from + offset, length, side == SEND ? kind : IN_HOST));
        if (side == SEND)
            TRY(staging_flush(staging, kind));
        TRY(staging_copy(staging, to + offset, bounce, length, side == SEND ? IN_HOST : kind));
        if (side == RECV)
            TRY(staging_flush(staging, kind));
    }
    return COHORT_OK;
}
