/* libcuda.so.1's modules and launches. It knows cohort's kernels, and runs their bodies here. */
#include "gpusim/cuda/memory.h"

#include <cuda.h>
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- What a running kernel may touch ---- */

/* Of the kernel that is running, which holds the lock. */
static struct {
    const char *name;
    int device;
    uint64_t element;
    struct write {
        uintptr_t start, end;
        uint64_t element;
    } * writes;
    size_t write_count;
} running;

static char *reach(const char *address, uint32_t bytes)
{
    const struct span span = sim_span(address, bytes);
    const char *fault = !span.valid ? "out of bounds, or freed"
                        : span.type == cudaMemoryTypeUnregistered && !sim_reaches_pageable()
                            ? "pageable host memory"
                        : span.type == cudaMemoryTypeDevice && span.device != running.device
                            ? "on another GPU"
                        : (uintptr_t)address % bytes ? "misaligned"
                                                     : NULL;
    if (fault)
        sim_violation("%s touched %u bytes that are %s, at %p", running.name, bytes, fault,
                      (const void *)address);
    return span.bytes;
}

static uint64_t load(const char *from, uint32_t bytes)
{
    uint64_t word = 0;
    memcpy(&word, reach(from, bytes), bytes);
    return word;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is written through its other address. */
static void store(char *to, uint32_t bytes, uint64_t word)
{
    memcpy(reach(to, bytes), &word, bytes);
    running.writes = sim_grow(running.writes, running.write_count, sizeof *running.writes);
    running.writes[running.write_count++] =
        (struct write){(uintptr_t)to, (uintptr_t)to + bytes, running.element};
}

static int compare_writes(const void *left, const void *right)
{
    const struct write *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void check_writes(void)
{
    struct write *writes = running.writes;
    if (!writes)
        return;
    qsort(writes, running.write_count, sizeof *writes, compare_writes);
    for (size_t i = 1; i < running.write_count; i++)
        if (writes[i].start < writes[i - 1].end && writes[i].element != writes[i - 1].element)
            sim_violation("%s has a race: two threads wrote to %#zx", running.name,
                          (size_t)writes[i].start);
    free(writes);
}

#define BODY static inline
#include "device/kernels/bodies.h"

#define DESCRIBE(NAME, name) {"cohort_" #name, name##_element},
static const struct body {
    const char *name;
    void (*run)(const struct kernel_job *job, uint64_t element);
} bodies[] = {KERNELS(DESCRIBE)};

/* ---- Modules ---- */

struct module {
    int device;
    char *text;                  /* the image, with blanks for its zeros */
    void *kernels[KERNEL_COUNT]; /* the handles that have been given out */
};

struct function {
    const struct body *body;
    int device;
};

#define CONTEXT_CALL                       \
    LOCKED;                                \
    sim_count_call(__func__);              \
    if (!sim_thread()->has_context)        \
        return CUDA_ERROR_INVALID_CONTEXT; \
    if (sim_sticky)                        \
    return (CUresult)sim_sticky

/* The driver's functions leave the runtime's last error alone. */
#define TRY_DRIVER(expression)                             \
    do {                                                   \
        const cudaError_t last = sim_thread()->last_error; \
        const cudaError_t error = (expression);            \
        sim_thread()->last_error = last;                   \
        if (error != cudaSuccess)                          \
            return (CUresult)error;                        \
    } while (0)

static cudaError_t pause_to_load(void)
{
    TRY_SIM(sim_allow_unsafe_call());
    return sim_wait_for_device(sim_thread()->device);
}

/* Of a fat binary, or 0 for another image. */
static size_t fatbin_size(const void *image)
{
    struct {
        uint32_t magic;
        uint16_t version, header_bytes;
        uint64_t bytes;
    } header;
    if (strncmp(image, "\x50\xed\x55\xba", sizeof header.magic) != 0)
        return 0;
    memcpy(&header, image, sizeof header);
    return header.header_bytes + header.bytes;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    CONTEXT_CALL;
    TRY_DRIVER(pause_to_load());
    const bool is_fatbin = fatbin_size(image) > 0;
    if (sim_fault(FAULT_IMAGE) || (is_fatbin && sim_fault(FAULT_FATBIN)))
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    if (!is_fatbin && !strstr(image, "\n.version "))
        return CUDA_ERROR_INVALID_IMAGE;
    const size_t size = is_fatbin ? fatbin_size(image) : strlen(image);
    struct module *made = sim_allocate(1, sizeof *made);
    *made =
        (struct module){sim_thread()->device, memcpy(sim_allocate(size + 1, 1), image, size), {0}};
    for (char *zero = made->text; (zero += strlen(zero)) < made->text + size;)
        *zero = ' ';
    *module = sim_handle_new(KIND_MODULE, made);
    return CUDA_SUCCESS;
}

/* The PTX must declare the one parameter that the body takes. */
static bool takes_job(const char *entry)
{
    char alignment[8], size[8], end = 0, wanted[8];
    snprintf(wanted, sizeof wanted, "%zu", sizeof(struct kernel_job));
    return sscanf(entry, ".entry %*[^(]( .param .align %7s .b8 %*[^[][%7[0-9]] %c", alignment, size,
                  &end) == 3 &&
           strcmp(alignment, "8") == 0 && strcmp(size, wanted) == 0 && end == ')';
}

/* As under lazy loading, it is this call that loads a kernel. */
CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    CONTEXT_CALL;
    TRY_DRIVER(pause_to_load());
    struct module *module = sim_handle_object(KIND_MODULE, hmod);
    char declaration[256];
    snprintf(declaration, sizeof declaration, ".entry %s(", name);
    const char *entry = strstr(module->text, declaration);
    if (!entry)
        return CUDA_ERROR_NOT_FOUND;
    size_t i = 0;
    while (i < KERNEL_COUNT && strcmp(bodies[i].name, name) != 0)
        i++;
    if (i == KERNEL_COUNT)
        sim_trap("a kernel that is not cohort's");
    if (!takes_job(entry))
        sim_violation("the image's %s does not take a job of %zu bytes", name,
                      sizeof(struct kernel_job));
    if (!module->kernels[i]) {
        struct function *function = sim_allocate(1, sizeof *function);
        *function = (struct function){&bodies[i], module->device};
        module->kernels[i] = sim_handle_new(KIND_KERNEL, function);
    }
    *hfunc = module->kernels[i];
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod)
{
    CONTEXT_CALL;
    TRY_DRIVER(pause_to_load());
    struct module *module = sim_handle_object(KIND_MODULE, hmod);
    for (size_t i = 0; i < KERNEL_COUNT; i++) {
        if (module->kernels[i]) {
            free(sim_handle_object(KIND_KERNEL, module->kernels[i]));
            sim_handle_free(module->kernels[i]);
        }
    }
    free(module->text);
    free(module);
    sim_handle_free(hmod);
    return CUDA_SUCCESS;
}

/* ---- Launches ---- */

struct launch {
    struct work work;
    CUfunction function;
    struct kernel_job job;
};

/* The odd elements and then the even ones, both backwards. */
static void run_kernel(struct work *work)
{
    const struct launch *launch = (const struct launch *)work;
    LOCKED;
    const struct function *function = sim_handle_object(KIND_KERNEL, launch->function);
    running = (__typeof__(running)){.name = function->body->name, .device = function->device};
    /* This thread has inherited the program's modes, which a GPU does not. */
    fesetenv(FE_DFL_ENV);
    const uint64_t count = JOB_ELEMENTS(&launch->job), odd = count / 2;
    for (uint64_t turn = 0; turn < count; turn++) {
        running.element = turn < odd ? 2 * (odd - turn) - 1 : 2 * (count - 1 - turn);
        function->body->run(&launch->job, running.element);
    }
    check_writes();
}

CUresult cuLaunchKernel(CUfunction f, unsigned int gridDimX, unsigned int gridDimY,
                        unsigned int gridDimZ, unsigned int blockDimX, unsigned int blockDimY,
                        unsigned int blockDimZ, unsigned int sharedMemBytes, CUstream hStream,
                        void **kernelParams, void **extra)
{
    enum { MAX_THREADS = 1024 };
    CONTEXT_CALL;
    const struct function *function = sim_handle_object(KIND_KERNEL, f);
    if (gridDimY != 1 || gridDimZ != 1 || blockDimY != 1 || blockDimZ != 1 || sharedMemBytes ||
        extra)
        sim_trap("a launch with several dimensions, shared memory or extra options");
    if (!gridDimX || gridDimX > INT32_MAX || !blockDimX || blockDimX > MAX_THREADS || !kernelParams)
        return CUDA_ERROR_INVALID_VALUE;
    struct stream *stream = sim_stream(hStream);
    if (stream->device != function->device)
        return CUDA_ERROR_INVALID_HANDLE;
    struct launch *launch = sim_allocate(1, sizeof *launch);
    *launch = (struct launch){{.run = run_kernel}, f, *(const struct kernel_job *)kernelParams[0]};
    TRY_DRIVER(sim_submit(stream, &launch->work));
    return CUDA_SUCCESS;
}

#undef cuStreamGetCaptureInfo
CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id);

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id)
{
    CONTEXT_CALL;
    enum cudaStreamCaptureStatus found = cudaStreamCaptureStatusNone;
    uint64_t number = 0;
    TRY_DRIVER(sim_capture_of(stream, &found, &number));
    *status = (CUstreamCaptureStatus)found;
    if (found == cudaStreamCaptureStatusActive)
        *id = number;
    return CUDA_SUCCESS;
}
