/* The GPUs that this process sees, and the state that every CUDA call checks. */
#pragma once

#include "gpusim/cuda/process.h"

#include <cuda_runtime_api.h>
#include <stdatomic.h>

enum { MAX_GPUS = 64 };

struct gpu {
    unsigned domain, bus, pci_device;
    char bus_id[16];
    unsigned char uuid[16];
    unsigned char instance_uuid[16]; /* differs from `uuid` for a MIG instance */
    size_t capacity, used;
    bool active; /* its primary context exists */
    int resets;
};

struct gpu_thread {
    int device;
    bool has_context;
    bool in_host_function;
    cudaError_t last_error;
    enum cudaStreamCaptureMode capture_mode;
};
struct gpu_thread *sim_thread(void);

/* An error that every later call repeats. Read without the lock by running kernels. */
extern _Atomic cudaError_t sim_sticky;

/* Whether kernels can use memory from malloc, as on Grace Hopper. */
bool sim_reaches_pageable(void);

/* All of these need the lock. */
cudaError_t sim_start_driver(void);
bool sim_driver_started(void);
int sim_gpu_count(void);
/* NULL if there is no such device. */
struct gpu *sim_gpu(int device);

enum need { NEEDS_NOTHING, NEEDS_DRIVER, NEEDS_CONTEXT };
cudaError_t sim_require(enum need need);
/* Notes `error` as the thread's last, unless it is a success, and returns it. */
cudaError_t sim_fail(cudaError_t error);

#define TRY_SIM(expression)                     \
    do {                                        \
        const cudaError_t tried = (expression); \
        if (tried != cudaSuccess)               \
            return sim_fail(tried);             \
    } while (0)
#define REQUIRE(condition, error) TRY_SIM((condition) ? cudaSuccess : (error))

/* The first line of every CUDA function. */
#define CUDA_CALL(need)       \
    LOCKED;                   \
    sim_count_call(__func__); \
    TRY_SIM(sim_require(need))
