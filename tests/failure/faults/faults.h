/* A program that runs one scenario, for the scripts to watch:   faults SCENARIO [VARIANT]
 *
 *   CULPRIT=N       the rank at fault, 1 by default
 *   DEADLINES=...   settings for cohort_set, so that a slow start cannot miss a short deadline
 *   BUFFERS=device  device memory instead of host memory
 *
 * Each rank adds "RANK HOST PID" to the file `pids`. The file `fault-time` dates the fault. */
#pragma once

#include <cohort.h>
#include <stdbool.h>

enum { COUNT = 4, ROOM = 64 };

extern struct job {
    cohort_group *world;
    int rank, size, culprit;
    bool is_culprit, on_device;
    const char *variant;
    void *send, *recv; /* ROOM doubles each */
    void *stream;
} job;

struct scenario {
    const char *name;
    void (*run)(void);
    bool starts_itself;
};
/* Each ends with an empty entry. */
extern const struct scenario mismatch_scenarios[], absence_scenarios[], healthy_scenarios[],
    device_scenarios[], abort_scenarios[], ring_scenarios[], neighbour_scenarios[];

/* Makes the world and its calls #1, a broadcast, and #2, an allreduce; then sets the deadlines. */
void start(void);
void note_fault(void);
bool variant_is(const char *name);
int number_in(const char *variable, int otherwise);
/* Lets the ranks meet without MPI. */
void await_pids(int size);
void nap(double seconds);
_Noreturn void stay_away(void);
cohort_status sum(cohort_group *group, cohort_when when);

/* Ends this rank with the line "faults: failed ..." unless it holds. */
#define EXPECT(condition) expect(condition, #condition, __LINE__)
void expect(bool holds, const char *condition, int line);

/* In a build without CUDA these fail. */
void *device_memory(size_t bytes);
void open_stream(void);
