/* What the three stand-in libraries share in a process: one lock, settings, faults and handles. */
#pragma once

#include "base/util.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum { POISON = 0xa5, VIOLATION_STATUS = 86 };
#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)
#define NEVER INT64_MAX

/* Holds the lock until the end of the block. Nothing blocks while holding it, except through
 * sim_await, so a stuck thread never holds up another. */
#define LOCKED __attribute__((cleanup(sim_unlock), unused)) const int locked = sim_lock()
int sim_lock(void);
void sim_unlock(const int *unused);
/* Gives up the lock until a signal or the deadline. False once the deadline has passed. */
bool sim_await(pthread_cond_t *condition, int64_t deadline);

int64_t sim_now(void);
void sim_sleep(int64_t duration);
/* The thread takes none of the program's signals. */
pthread_t sim_spawn(void *(*body)(void *), void *argument);
void *sim_allocate(size_t count, size_t size);
/* Returns `array`, moved if that was needed to make room for element number `count`. */
void *sim_grow(void *array, size_t count, size_t size);

PRINTF_LIKE(1) void sim_say(const char *format, ...);
/* For what real hardware would leave undefined: reports it and ends the process. */
PRINTF_LIKE(1) _Noreturn void sim_violation(const char *format, ...);
_Noreturn void sim_trap(const char *what);

/* The value of a numeric environment variable. */
long sim_number(const char *variable, long fallback);

enum fault {
    FAULT_ASYNC,
    FAULT_STICKY,
    FAULT_STALL,
    FAULT_SLOW,
    FAULT_INIT,
    FAULT_SPLIT,
    FAULT_CONNECT,
    FAULT_ABORT,
    FAULT_QUERY,
    FAULT_IMAGE,
    FAULT_FATBIN,
    FAULT_REGISTER,
    FAULT_COUNT
};
/* Counts one chance for the fault, and says whether it strikes. */
bool sim_fault(enum fault fault);

enum kind {
    KIND_ALLOCATION,
    KIND_STREAM,
    KIND_EVENT,
    KIND_GRAPH,
    KIND_EXECUTABLE,
    KIND_COMMUNICATOR,
    KIND_GROUP,
    KIND_MODULE,
    KIND_KERNEL,
    KIND_REGISTRATION,
    KIND_BUILT_IN,
    KIND_COUNT
};

/* These need the lock. A handle is never valid twice, so a stale one is always caught. */
void *sim_handle_new(enum kind kind, void *object);
void *sim_handle_object(enum kind kind, const void *handle);
void sim_handle_free(const void *handle);
void sim_tally(enum kind kind, int change);
/* Counts a call and names it in later messages. `function` must be a __func__. */
void sim_count_call(const char *function);
const char *sim_current_call(void);

/* Behind gpusim.h. */
long sim_calls(const char *prefix);
long sim_live(const char *kind);
long sim_copied(const char *which);
long sim_inject(const char *list);
