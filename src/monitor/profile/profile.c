#include "monitor/profile/profile.h"

#include "base/buffer.h"

/* Calls with less time between them follow each other directly. */
static const double shortest_work = 2e-6;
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
    pthread_mutex_init(&profile->lock, NULL);
    profile->window = window;
    profile->table = window_part(&window, own);
    profile->shift = traffic_shift(ranks);
    profile->gpu = -1;
    stopwatch_calibrate(&profile->stopwatch);
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    pthread_mutex_destroy(&profile->lock);
    window_close(&profile->window);
    free(profile);
}

static void lock(struct profile *profile)
{
    if (profile->has_threads)
        pthread_mutex_lock(&profile->lock);
}

static void unlock(struct profile *profile)
{
    if (profile->has_threads)
        pthread_mutex_unlock(&profile->lock);
}

static void note_work(struct profile *profile, double seconds)
{
    if (seconds > quick_transfer_seconds(0))
        profile->long_work += seconds;
}

void profile_start(struct profile *profile)
{
    stopwatch_start(&profile->stopwatch);
}

void profile_stop(struct profile *profile)
{
    lock(profile);
    profile->stopped_at = profile_now(profile);
    note_work(profile, profile->stopped_at - profile->latest.end);
    profile->latest.end = profile->stopped_at;
    unlock(profile);
}

/* A series of polls is judged as one call, of which `earlier` seconds have been counted. */
static ALWAYS_INLINE void add_call(struct table *table, const struct timed_call *call,
                                   double seconds, double earlier)
{
    struct tally *tally = &table_find(table, call)->tally;
    tally->calls++;
    tally->bytes += (double)call->bytes;
    tally->seconds += seconds;
    if (seconds < tally->fastest)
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
    const bool follows = work >= 0 && work < shortest_work;
    /* The loop around a poll is no work of the program's. */
    const bool polls_on = follows && (call->traits & before.traits & IS_POLL);
    const double earlier = polls_on ? before.polling : 0;
    /* A thread that moves to another core may find its counter a little behind. */
    const double seconds = end > start ? end - (polls_on ? before.end : start) : 0;
    add_call(profile->table, call, seconds, earlier);
    note_work(profile, work);

    const bool is_small_reduction =
        (call->traits & IS_BLOCKING_ALLREDUCE) && call->bytes <= SMALL_REDUCTION_BYTES;
    if (is_small_reduction && before.is_small_reduction && follows) {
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
    add_call(profile->table, call, seconds, 0);
    unlock(profile);
}

void profile_count_sent(struct profile *profile, int rank, size_t bytes, bool is_message)
{
    lock(profile);
    struct flow *flow = &profile->sent[rank >> profile->shift];
    flow->messages++;
    flow->bytes += (double)bytes;
    profile->message_sizes[size_class_of(bytes)] += is_message;
    unlock(profile);
}
