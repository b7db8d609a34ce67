#include "base/clock.h"

#include <errno.h>
#include <sys/resource.h>
#include <time.h>

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double clock_seconds(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

double clock_thread_seconds(void)
{
    return seconds_on(CLOCK_THREAD_CPUTIME_ID);
}

long clock_thread_switches(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

void clock_sleep(double seconds)
{
    struct timespec left = {.tv_sec = (time_t)seconds};
    left.tv_nsec = (long)(1e9 * (seconds - (double)left.tv_sec));
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

struct reading {
    double seconds;
    int64_t ticks, spread;
};

/* The best of several tries, since the thread may lose its core between the two. */
static struct reading read_both(void)
{
    struct reading best = {.spread = INT64_MAX};
    for (int tries = 8; tries > 0; tries--) {
        const int64_t before = clock_ticks();
        const double seconds = clock_seconds();
        const int64_t spread = clock_ticks() - before;
        if (spread < best.spread)
            best = (struct reading){seconds, before + spread / 2, spread};
    }
    return best;
}

void stopwatch_calibrate(struct stopwatch *stopwatch)
{
    const struct reading first = read_both();
    clock_sleep(0.002);
    const struct reading last = read_both();
    stopwatch->seconds_per_tick =
        (last.seconds - first.seconds) / (double)(last.ticks - first.ticks);
}
