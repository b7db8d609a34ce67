/* The layer's life, from MPI_Init to MPI_Finalize. Its state is constant in between. */
#pragma once

#include "api/internal.h"
#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

extern HIDDEN struct layer {
    bool is_running;
    bool sees_messages;      /* it is running, and has to watch them or to look at their buffers */
    bool takes_slow_way;     /* every message does: there are threads, or a profile */
    bool has_threads;        /* several may be in MPI at once */
    bool yields;             /* another rank may need this core, and MPI does not give it up */
    bool expects_gpus;       /* some rank of the job has a CUDA driver */
    bool has_driver;         /* this rank has one */
    bool stages;             /* this rank has one, and its MPI is not CUDA-aware */
    bool mpi_takes_devices;  /* no rank of the job stages */
    bool has_progress_hook;  /* so MPI_Recv and MPI_Wait need not poll */
    int quick_polls;         /* a wait polls this often before it is watched, or yields */
    struct profile *profile; /* NULL unless stats=on */
    cohort_group *world;
    /* The world's. The watcher may not ask the group, whose other facts change. */
    const struct layout *layout;
    const struct identity *directory;
    MPI_Comm self; /* private, and returns its errors */
} layer;

/* Follows MPI's own start, whose result it passes on. */
int layer_start(int code);

/* The class of what an MPI call has returned. */
int layer_error_class(int code);

/* Hands an MPI error to the program's handler for `comm`, and returns it. */
int layer_raise(MPI_Comm comm, int code);

/* The same for an error of cohort's, after printing its report. */
COLD int layer_fail(MPI_Comm comm, cohort_status status);

/* For an error that no call could return. */
void layer_end_job_on(cohort_status status);

/* calloc for the layer's own small records, without which it ends the job. */
__attribute__((returns_nonnull)) void *layer_allocate(size_t count, size_t size);

/* Lets MPI move the program's traffic. */
void layer_drive_mpi(void);

/* Spreads handles, be they pointers or integers, over a table of 1 << bits entries. */
#define HANDLE_HASH(handle, bits) \
    ((size_t)((uint64_t)(uintptr_t)(handle)*UINT64_C(0x9e3779b97f4a7c15) >> (64 - (bits))))
