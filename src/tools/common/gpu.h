/* The rank's GPU as a program would use it, through a CUDA runtime that is loaded when needed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct gpu_runtime {
    bool simulated; /* then timings say nothing about a GPU */
    void *stream;   /* everything below happens in its order */
    void *(*allocate)(size_t bytes);
    void (*release)(void *memory);
    void (*start_copy)(void *to, const void *from, size_t bytes);
    void (*copy)(void *to, const void *from, size_t bytes); /* done on return */
    void (*wait)(void);
    void (*begin_capture)(void);
    void *(*end_capture)(void); /* gives a graph that is ready to replay */
    void (*replay)(void *graph);
    void (*destroy_graph)(void *graph);
    void (*stop)(void);
};

/* Takes printf's arguments, and does not return. */
typedef void gpu_failure(const char *format, ...);

/* Uses this thread's current device. Every error, now or later, goes to `fail`. */
#ifdef HAVE_CUDA
const struct gpu_runtime *gpu_runtime_start(gpu_failure *fail);
#else
#define gpu_runtime_start(fail) ((void)(fail), NULL)
#endif
