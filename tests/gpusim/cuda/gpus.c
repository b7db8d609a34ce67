#include "gpusim/cuda/gpus.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MIG_INSTANCES = 7, INSTANCE_BYTE = 5, DEFAULT_MEMORY_MIB = 80 * 1024 };

_Atomic cudaError_t sim_sticky;
static struct gpu installed[MAX_GPUS], visible[MAX_GPUS];
static int installed_count, visible_count;
static bool started;

struct gpu_thread *sim_thread(void)
{
    static _Thread_local struct gpu_thread thread;
    return &thread;
}

bool sim_reaches_pageable(void)
{
    return sim_number("GPUSIM_PAGEABLE_ACCESS", 0);
}

static uint64_t host_hash(void)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    uint64_t hash = 0;
    for (const char *c = host; *c; c++)
        hash = hash * 131 + (unsigned char)*c;
    return hash;
}

static void install(const char *bus_id)
{
    if (installed_count == MAX_GPUS)
        sim_violation("at most %d GPUs can be simulated", MAX_GPUS);
    struct gpu *gpu = &installed[installed_count];
    unsigned *const fields[] = {&gpu->domain, &gpu->bus, &gpu->pci_device};
    const char *rest = bus_id;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        char *end = NULL;
        *fields[i] = (unsigned)strtoul(rest, &end, 16);
        if (end == rest || *end != "::."[i])
            sim_violation("\"%s\" in GPUSIM_BUS_IDS is not like 0000:3b:00.0", bus_id);
        rest = end + 1;
    }
    snprintf(gpu->bus_id, sizeof gpu->bus_id, "%04X:%02X:%02X.0", gpu->domain, gpu->bus,
             gpu->pci_device);
    const uint64_t host = host_hash();
    memset(gpu->uuid, 0xa0 + installed_count++, 4);
    memcpy(gpu->uuid + 10, &host, 6);
    memcpy(gpu->instance_uuid, gpu->uuid, sizeof gpu->uuid);
    gpu->capacity = (size_t)sim_number("GPUSIM_MEMORY_MIB", DEFAULT_MEMORY_MIB) << 20;
}

static int by_bus_id(const void *a, const void *b)
{
    return strcmp(((const struct gpu *)a)->bus_id, ((const struct gpu *)b)->bus_id);
}

static void install_all(void)
{
    const char *list = getenv("GPUSIM_BUS_IDS");
    const long wanted = sim_number("GPUSIM_GPUS", list ? MAX_GPUS : 1);
    char *copy = list ? strdup(list) : NULL;
    for (char *rest = copy; rest && *rest && installed_count < wanted;)
        install(strsep(&rest, ","));
    free(copy);
    while (!list && installed_count < wanted) {
        char bus_id[32];
        snprintf(bus_id, sizeof bus_id, "0000:%02x:00.0", 0xa0 + installed_count);
        install(bus_id);
    }
    const char *order = getenv("CUDA_DEVICE_ORDER");
    if (order && strcmp(order, "PCI_BUS_ID") == 0)
        qsort(installed, (size_t)installed_count, sizeof *installed, by_bus_id);
    if (sim_number("GPUSIM_ISOLATE", 0) && installed_count) {
        const long local_rank =
            sim_number("OMPI_COMM_WORLD_LOCAL_RANK",
                       sim_number("MPI_LOCALRANKID", sim_number("SLURM_LOCALID", 0)));
        installed[0] = installed[local_rank % installed_count];
        installed_count = 1;
    }
}

static bool starts_uuid(const char *prefix, const unsigned char *uuid)
{
    char text[40];
    char *end = text;
    for (int i = 0; i < 16; i++)
        end += sprintf(end, i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x", uuid[i]);
    return *prefix && strncmp(text, prefix, strlen(prefix)) == 0;
}

/* False unless the entry of CUDA_VISIBLE_DEVICES names exactly one device. */
static bool find_entry(const char *entry, struct gpu *found)
{
    const bool mig = strncmp(entry, "MIG-", 4) == 0;
    if (!mig && strncmp(entry, "GPU-", 4) != 0) {
        char *end = NULL;
        const long index = strtol(entry, &end, 10);
        if (end == entry || index < 0 || index >= installed_count)
            return false;
        *found = installed[index];
        return true;
    }
    int matches = 0;
    for (int i = 0; i < installed_count; i++) {
        for (int instance = mig; instance <= (mig ? MIG_INSTANCES : 0); instance++) {
            struct gpu gpu = installed[i];
            gpu.instance_uuid[INSTANCE_BYTE] = (unsigned char)instance;
            if (starts_uuid(entry + 4, gpu.instance_uuid) && matches++ == 0)
                *found = gpu;
        }
    }
    return matches == 1;
}

static cudaError_t apply_mask(char *list)
{
    struct gpu gpu;
    while (list && find_entry(strsep(&list, ","), &gpu)) {
        if (gpu.instance_uuid[INSTANCE_BYTE]) { /* a process gets one MIG instance, alone */
            visible[0] = gpu;
            visible_count = 1;
            break;
        }
        for (int i = 0; i < visible_count; i++)
            if (by_bus_id(&visible[i], &gpu) == 0)
                return cudaErrorInvalidDevice;
        visible[visible_count++] = gpu;
    }
    return cudaSuccess;
}

static cudaError_t find_gpus(void)
{
    if (sim_number("GPUSIM_NO_DRIVER", 0))
        return cudaErrorInsufficientDriver;
    install_all();
    const char *mask = getenv("CUDA_VISIBLE_DEVICES");
    cudaError_t error = cudaSuccess;
    if (mask) {
        char *copy = strdup(mask);
        error = apply_mask(copy);
        free(copy);
    } else {
        memcpy(visible, installed, sizeof visible);
        visible_count = installed_count;
    }
    for (int i = 0; i < visible_count; i++)
        visible[i].active = sim_number("GPUSIM_MPI_CONTEXTS", 0);
    return error == cudaSuccess && visible_count == 0 ? cudaErrorNoDevice : error;
}

static _Atomic bool unloaded;

static void unload(void)
{
    unloaded = true;
}

cudaError_t sim_start_driver(void)
{
    static cudaError_t outcome;
    if (!started) {
        outcome = find_gpus();
        atexit(unload);
    }
    started = true;
    return unloaded ? cudaErrorCudartUnloading : outcome;
}

bool sim_driver_started(void)
{
    return started && sim_start_driver() == cudaSuccess;
}

int sim_gpu_count(void)
{
    return visible_count;
}

struct gpu *sim_gpu(int device)
{
    return device >= 0 && device < visible_count ? &visible[device] : NULL;
}

cudaError_t sim_require(enum need need)
{
    struct gpu_thread *thread = sim_thread();
    if (thread->in_host_function)
        sim_violation("%s was called inside a host function", sim_current_call());
    if (need == NEEDS_NOTHING)
        return cudaSuccess;
    const cudaError_t error = sim_start_driver();
    if (error != cudaSuccess || need == NEEDS_DRIVER)
        return error;
    visible[thread->device].active = true;
    thread->has_context = true;
    return sim_sticky;
}

cudaError_t sim_fail(cudaError_t error)
{
    if (error != cudaSuccess)
        sim_thread()->last_error = error;
    return error;
}
