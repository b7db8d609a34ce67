#pragma once

#include <stdint.h>

/* Monotonic, and the same for all processes of a node. */
double clock_seconds(void);

/* The processor time that this thread has used. */
double clock_thread_seconds(void);

/* How often this thread has left its core, for any reason. */
long clock_thread_switches(void);

void clock_sleep(double seconds);

/* For timing every call. It reads the processor's counter, in a third of the clock's time. */
struct stopwatch {
    int64_t start;
    double seconds_per_tick;
};

static inline int64_t clock_ticks(void)
{
#if defined(__x86_64__)
    return (int64_t)__builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    int64_t ticks = 0;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return (int64_t)(1e9 * clock_seconds());
#endif
}

/* It takes a few milliseconds. */
void stopwatch_calibrate(struct stopwatch *stopwatch);

static inline double stopwatch_read(const struct stopwatch *stopwatch)
{
    return (double)(clock_ticks() - stopwatch->start) * stopwatch->seconds_per_tick;
}
