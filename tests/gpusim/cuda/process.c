#include "gpusim/cuda/process.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

int sim_lock(void)
{
    return pthread_mutex_lock(&lock);
}

void sim_unlock(const int *unused)
{
    (void)unused;
    pthread_mutex_unlock(&lock);
}

static struct timespec timespec_of(int64_t time)
{
    return (struct timespec){.tv_sec = time / SECOND, .tv_nsec = time % SECOND};
}

bool sim_await(pthread_cond_t *condition, int64_t deadline)
{
    if (deadline == NEVER)
        return pthread_cond_wait(condition, &lock) == 0;
    const struct timespec until = timespec_of(deadline);
    return pthread_cond_clockwait(condition, &lock, CLOCK_MONOTONIC, &until) == 0;
}

int64_t sim_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

void sim_sleep(int64_t duration)
{
    struct timespec left = timespec_of(duration);
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

pthread_t sim_spawn(void *(*body)(void *), void *argument)
{
    sigset_t all;
    sigset_t before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(&thread, NULL, body, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        sim_violation("cannot start a thread: %s", strerror(error));
    return thread;
}

static void *required(void *memory)
{
    if (!memory)
        sim_violation("out of host memory");
    return memory;
}

void *sim_allocate(size_t count, size_t size)
{
    return required(calloc(max_size(count, 1), size));
}

void *sim_grow(void *array, size_t count, size_t size)
{
    const bool full = (count & (count - 1)) == 0;
    return full ? required(realloc(array, max_size(2 * count, 1) * size)) : array;
}

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list arguments)
{
    char text[1024];
    vsnprintf(text, sizeof text, format, arguments);
    dprintf(STDERR_FILENO, "gpusim: %s\n", text);
}

void sim_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void sim_violation(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    _exit(VIOLATION_STATUS);
}

void sim_trap(const char *what)
{
    sim_violation("%s is not modelled", what);
}

long sim_number(const char *variable, long fallback)
{
    const char *text = getenv(variable);
    if (!text || !*text)
        return fallback;
    char *end = NULL;
    const long value = strtol(text, &end, 10);
    if (*end || value < 0)
        sim_violation("%s=%s is not a whole number", variable, text);
    return value;
}
