/* What a test program may ask of the simulator. The functions are looked up at run time, so the
 * same program also runs on real GPUs, where gpusim_present() is false and the rest do nothing. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

static inline long gpusim_ask(const char *function, const char *argument)
{
    void *address = dlsym(RTLD_DEFAULT, function);
    long (*ask)(const char *) = NULL;
    memcpy(&ask, &address, sizeof ask);
    return ask ? ask(argument) : -1;
}

/* Calls so far to the functions whose names start with `prefix`, or to exactly "name$". */
static inline long gpusim_calls(const char *prefix)
{
    return gpusim_ask("sim_calls", prefix);
}

/* How many objects exist of kind "allocation", "stream", "event", "graph", "executable",
 * "communicator", "group" (open NCCL groups), "module", "kernel" or "registration"; of every kind
 * for "". */
static inline long gpusim_live(const char *kind)
{
    return gpusim_ask("sim_live", kind);
}

/* The bytes that copies have been asked to move so far from a GPU to the "host", or from there to
 * a "device". "pageable" gives those, in both directions, whose host memory was not pinned. */
static inline long gpusim_copied(const char *which)
{
    return gpusim_ask("sim_copied", which);
}

/* Arms faults in this process, written as in GPUSIM_FAULT and counted from now. */
static inline void gpusim_inject(const char *faults)
{
    gpusim_ask("sim_inject", faults);
}

static inline bool gpusim_present(void)
{
    return gpusim_live("") >= 0;
}
