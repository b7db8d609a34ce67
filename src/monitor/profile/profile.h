/* What a rank records under stats=on. It sends nothing during the run, and its size is fixed. */
#pragma once

#include "base/clock.h"
#include "base/settings.h"
#include "base/window.h"
#include "monitor/profile/table.h"

#include <stdatomic.h>

/* The matrix of traffic is between blocks of ranks, of which there are at most this many. */
enum { TRAFFIC_BLOCKS = 256 };

/* A block has 1 << shift ranks. */
int traffic_shift(int ranks);

/* Communicators are told apart by a hash, so a few may count as one. */
enum { COMM_BUCKETS = 256 };

struct flow {
    double messages, bytes;
};

struct profile {
    struct stopwatch stopwatch; /* all times here are its seconds */
    bool has_threads;           /* which may record at once, under the lock */
    _Atomic bool is_locked;
    struct window window; /* a table for each rank of the node, or for this one alone */
    struct table *table;

    struct latest_call {
        double end;
        unsigned traits;
        double polling; /* its time, and that of the polls just before it */
        bool is_small_reduction;
    } latest;
    double long_work; /* in stretches between calls that were long enough to make a peer wait */
    double seconds_by_comm[COMM_BUCKETS];
    double reductions_in_a_row, their_seconds;

    int ranks, shift;
    struct flow sent[TRAFFIC_BLOCKS];
    double message_sizes[SIZE_CLASSES];

    double stopped_at;
    _Atomic bool has_used_gpu; /* whoever sets it writes the next, which is read at the end */
    char gpu_bus_id[16];
    bool is_far_from_gpu, is_oversubscribed;
    char file[PATH_CAPACITY]; /* as the setting has it */
};

/* Takes over the window, whose part number `own` gets this rank's table. NULL, with the error set,
 * if there is no memory. */
struct profile *profile_create(struct window window, int own, int ranks);

/* Accepts NULL. */
void profile_destroy(struct profile *profile);

/* The run is the time from the start, given in clock_ticks, to the latest stop. */
void profile_start(struct profile *profile, int64_t ticks);
void profile_stop(struct profile *profile);

/* After the stop, a GPU has needed that much longer for calls of the run. */
void profile_extend(struct profile *profile, double seconds);

static ALWAYS_INLINE double profile_now(const struct profile *profile)
{
    return stopwatch_read(&profile->stopwatch);
}

/* For a call that the host has been in from `start` to `end`. */
void profile_count(struct profile *profile, const struct timed_call *call, double start,
                   double end);

/* For one that has taken that long on a GPU, some time ago. */
void profile_count_on_gpu(struct profile *profile, const struct timed_call *call, double seconds);

/* A call has used that GPU. Only the first counts. */
void profile_note_gpu(struct profile *profile, const char *bus_id);

/* For the matrix of traffic. A block of a collective is no message, and has no entry among their
 * sizes. A rank of another job is ignored. */
void profile_count_sent(struct profile *profile, int rank, size_t bytes, bool is_message);

/* A second copy of the library in this process may keep a profile of the whole job, which then
 * takes this copy's calls too. It is asked with
 * MPI_Pcontrol(PROFILE_REQUEST, PACKAGE_VERSION, sizeof(struct profile), &profile). */
enum { PROFILE_REQUEST = 0x636f686f };
