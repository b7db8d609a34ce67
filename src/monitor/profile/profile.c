#include "monitor/profile/profile.h"

#include "base/buffer.h"

#include <sched.h>
#include <stdio.h>

/* With less time between them, two polls or two reductions follow each other directly. */
static const double between_polls = 0.5e-6, between_reductions = 2e-6;
enum { SMALL_REDUCTION_BYTES = 256 };

int traffic_shift(int ranks)
{
    return size_class_of((size_t)(ranks - 1) / TRAFFIC_BLOCKS);
}

struct profile *profile_create(struct window window, int own, int ranks)
{
    struct profile *profile = allocate(1, sizeof *profile);
    if (!profile) {
        window_close(&window);
        return NULL;
    }
    int level = MPI_THREAD_SINGLE;
    PMPI_Query_thread(&level);
    profile->has_threads = level == MPI_THREAD_MULTIPLE;
    profile->window = window;
    profile->table = window_part(&window, own);
    profile->ranks = ranks;
    profile->shift = traffic_shift(ranks);
    stopwatch_calibrate(&profile->stopwatch);
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    window_close(&profile->window);
    free(profile);
}

/* It is held for a few nanoseconds, and a mutex would cost more than that. Acquire and release: the
 * holders see each other's sums. */
static void lock(struct profile *profile)
{
    while (profile->has_threads &&
           atomic_exchange_explicit(&profile->is_locked, true, memory_order_acquire))
        sched_yield();
}

static void unlock(struct profile *profile)
{
    atomic_store_explicit(&profile->is_locked, false, memory_order_release);
}

static void note_work(struct profile *profile, double seconds)
{
    if (seconds > quick_transfer_seconds(0))
        profile->long_work += seconds;
}

void profile_start(struct profile *profile, int64_t ticks)
{
    profile->stopwatch.start = ticks;
}

void profile_stop(struct profile *profile)
{
    lock(profile);
    profile->stopped_at = profile_now(profile);
    note_work(profile, profile->stopped_at - profile->latest.end);
    profile->latest.end = profile->stopped_at;
    unlock(profile);
}

void profile_extend(struct profile *profile, double seconds)
{
    lock(profile);
    profile->stopped_at += seconds;
    unlock(profile);
}

/* A series of polls is judged as one call, of which `earlier` seconds have been counted. */
static ALWAYS_INLINE void add_call(struct profile *profile, const struct timed_call *call,
                                   double seconds, double earlier)
{
    if (!(call->traits & IS_LOCAL))
        profile->seconds_by_comm[hash_words(call->comm, 0, 0, 0) % COMM_BUCKETS] += seconds;
    struct tally *tally = &table_find(profile->table, call)->tally;
    tally->calls++;
    tally->bytes += (double)call->bytes;
    tally->seconds += seconds;
    /* A call that could not be timed says nothing of how fast others can be. */
    if (seconds > 0 && seconds < tally->fastest)
        tally->fastest = seconds;
    const double quick = quick_transfer_seconds((double)call->awaited_bytes);
    if (earlier + seconds > quick) {
        tally->slow_calls += earlier <= quick;
        tally->slow_seconds += seconds;
    }
}

void profile_count(struct profile *profile, const struct timed_call *call, double start, double end)
{
    lock(profile);
    const struct latest_call before = profile->latest;
    const double work = start - before.end;
    /* The loop around a poll is no work of the program's. */
    const bool polls_on =
        (call->traits & before.traits & IS_POLL) && work >= 0 && work < between_polls;
    const double earlier = polls_on ? before.polling : 0;
    /* A thread that moves to another core may find its counter a little behind. */
    const double seconds = end > start ? end - (polls_on ? before.end : start) : 0;
    add_call(profile, call, seconds, earlier);
    note_work(profile, work);

    const bool is_small_reduction =
        (call->traits & IS_BLOCKING_ALLREDUCE) && call->bytes <= SMALL_REDUCTION_BYTES;
    if (is_small_reduction && before.is_small_reduction && work < between_reductions) {
        profile->reductions_in_a_row++;
        profile->their_seconds += seconds;
    }
    profile->latest =
        (struct latest_call){end, call->traits, earlier + seconds, is_small_reduction};
    unlock(profile);
}

void profile_count_on_gpu(struct profile *profile, const struct timed_call *call, double seconds)
{
    lock(profile);
    add_call(profile, call, seconds, 0);
    unlock(profile);
}

void profile_note_gpu(struct profile *profile, const char *bus_id)
{
    if (!atomic_exchange(&profile->has_used_gpu, true))
        snprintf(profile->gpu_bus_id, sizeof profile->gpu_bus_id, "%s", bus_id);
}

void profile_count_sent(struct profile *profile, int rank, size_t bytes, bool is_message)
{
    if (rank < 0 || rank >= profile->ranks)
        return;
    lock(profile);
    struct flow *flow = &profile->sent[rank >> profile->shift];
    flow->messages++;
    flow->bytes += (double)bytes;
    profile->message_sizes[size_class_of(bytes)] += is_message;
    unlock(profile);
}
