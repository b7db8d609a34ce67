/* The rank's GPU, through a CUDA runtime and an NCCL that are loaded only when asked for. */
#pragma once

#include "collectives.h"

struct gpu {
    bool simulated; /* then timings say nothing about a GPU */
    void *stream;
    void *(*allocate)(size_t bytes);
    void (*release)(void *memory);
    void (*copy)(void *to, const void *from, size_t bytes); /* either way; done on return */
    void (*wait)(void);                                     /* for the stream */
    runner *(*nccl)(const struct job *job);                 /* NULL where NCCL has no such call */
    void (*stop)(void);
};

/* Collective; every rank must have a GPU. Plain NCCL is started only where cohort can use it. */
#ifdef HAVE_CUDA
const struct gpu *gpu_start(cohort_group *world);
#else
#define gpu_start(world) NULL
#endif
