#include "pmpi/replay.h"

#include "gpusim/gpusim.h"
#include "support/random.h"
#ifdef WITH_GPUS
#include "pmpi/gpu.h"
#endif

#include <stdio.h>
#include <stdlib.h>

enum { MAX_NOTES = 1024, MAX_OBJECTS = 64 };

const struct memory *memories[2] = {&host_memory, &host_memory};
_Thread_local bool is_reference;
_Thread_local long costs[COSTS];

struct buffer {
    char *data;
    size_t bytes;
    const struct memory *memory;
};

static _Thread_local long reference[MAX_NOTES];
static _Thread_local struct run {
    int variant;
    bool differs;
    uint64_t seed;
    size_t note_count, buffer_count, type_count;
    struct buffer buffers[MAX_OBJECTS];
    MPI_Datatype types[MAX_OBJECTS];
} run;

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* The meter is stopped while this file uses the GPU itself. */
enum meter { START = -1, STOP = 1 };
static void meter(enum meter sign)
{
    costs[NCCL_CALLS] += sign * gpusim_calls("nccl");
    costs[COPIES] += sign * gpusim_calls("cudaMemcpy");
    costs[PAGEABLE_BYTES] += sign * gpusim_copied("pageable");
    costs[DEVICE_ALLOCATIONS] +=
        sign * (gpusim_calls("cudaMalloc$") + gpusim_calls("cudaMallocAsync"));
    costs[PINNED_ALLOCATIONS] +=
        sign * (gpusim_calls("cudaHostAlloc") + gpusim_calls("cudaHostRegister"));
}

/* ---- Buffers and types ---- */

static void copy(const struct buffer *buffer, void *to, const void *from, size_t bytes)
{
    meter(STOP);
    buffer->memory->copy(to, from, bytes);
    meter(START);
}

static uint64_t *words_for(size_t bytes)
{
    return host_memory.allocate(bytes + sizeof(uint64_t));
}

static void fill(const struct buffer *buffer)
{
    uint64_t *words = words_for(buffer->bytes);
    for (size_t i = 0; i * sizeof *words < buffer->bytes; i++)
        words[i] = random_next(&run.seed) & 0x1f1f1f1f1f1f1f1f;
    copy(buffer, buffer->data, words, buffer->bytes);
    free(words);
}

/* It has no room to spare, so that the simulator catches a copy that goes too far. */
static int *ints_in(const struct memory *memory, int count)
{
    require(run.buffer_count < MAX_OBJECTS);
    struct buffer *buffer = &run.buffers[run.buffer_count++];
    const size_t bytes = max_size((size_t)count, 1) * sizeof(int);
    meter(STOP);
    void *data = memory->allocate(bytes);
    meter(START);
    *buffer = (struct buffer){data, bytes, memory};
    fill(buffer);
    return data;
}

int *ints(int count)
{
    const size_t turn = (run.buffer_count + (size_t)world_rank) % 2;
    return ints_in(is_reference ? &host_memory : memories[turn], count);
}

int *host_ints(int count)
{
    return ints_in(&host_memory, count);
}

void refill(void)
{
    for (size_t i = 0; i < run.buffer_count; i++)
        fill(&run.buffers[i]);
}

void forget(void *data, size_t bytes)
{
    uint64_t *zeros = words_for(bytes);
    for (size_t i = 0; i < run.buffer_count; i++)
        if ((uintptr_t)data - (uintptr_t)run.buffers[i].data < run.buffers[i].bytes)
            copy(&run.buffers[i], data, zeros, bytes);
    free(zeros);
}

MPI_Datatype keep(MPI_Datatype type)
{
    require(run.type_count < MAX_OBJECTS);
    CALL(Type_commit, &type);
    return run.types[run.type_count++] = type;
}

MPI_Datatype strided(int blocks, int length)
{
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_vector(blocks, length, length + 1, MPI_INT, &type);
    return keep(type);
}

/* ---- Notes ---- */

void note(long value, const char *file, int line)
{
    require(run.note_count < MAX_NOTES);
    long *expected = &reference[run.note_count++];
    if (is_reference)
        *expected = value;
    if (value != *expected && !run.differs)
        fprintf(stderr, "%s:%d: rank %d, variant %d, note %zu: %ld, but MPI gives %ld\n", file,
                line, world_rank, run.variant, run.note_count, value, *expected);
    run.differs |= value != *expected;
}

void note_status(const MPI_Status *status, MPI_Datatype type, const char *file, int line)
{
    int values[5] = {status->MPI_SOURCE, status->MPI_TAG};
    PICK(Get_count)(status, type, &values[2]);
    PICK(Get_elements)(status, type, &values[3]);
    PICK(Test_cancelled)(status, &values[4]);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        note(values[i], file, line);
}

void note_buffers(const char *file, int line)
{
    for (const struct buffer *buffer = run.buffers; buffer < run.buffers + run.buffer_count;
         buffer++) {
        uint64_t *words = words_for(buffer->bytes);
        copy(buffer, words, buffer->data, buffer->bytes);
        uint64_t hash = 0;
        for (size_t i = 0; i * sizeof *words < buffer->bytes; i++)
            hash = (hash ^ hash >> 32 ^ words[i]) * 0x9e3779b97f4a7c15;
        note((long)hash, file, line);
        free(words);
    }
}

int class_of(int code)
{
    int class = 0;
    MPI_Error_class(code, &class);
    return class;
}

/* ---- Running ---- */

static size_t run_once(MPI_Comm comm, void (*scenario)(int), int variant)
{
    run = (struct run){.variant = variant, .seed = (uint64_t)(variant * world_size + world_rank)};
    memset(costs, 0, sizeof costs);
    meter(START);
    scenario(variant);
    note_buffers("the buffers at the end", 0);
    meter(STOP);
    /* So that no wildcard matches a message of the next run. */
    PMPI_Barrier(comm);
    for (size_t i = 0; i < run.buffer_count; i++)
        run.buffers[i].memory->release(run.buffers[i].data);
    for (size_t i = 0; i < run.type_count; i++)
        PICK(Type_free)(&run.types[i]);
    return run.note_count;
}

bool replay_on(MPI_Comm comm, void (*scenario)(int), int variant)
{
    is_reference = true;
    const size_t note_count = run_once(comm, scenario, variant);
    is_reference = false;
    return run_once(comm, scenario, variant) == note_count && !run.differs;
}

bool replay(void (*scenario)(int), int variant)
{
    return replay_on(MPI_COMM_WORLD, scenario, variant);
}

static bool choose_memory(const char *name)
{
#ifdef WITH_GPUS
    if (strcmp(name, "device") == 0 || strcmp(name, "mixed") == 0) {
        memories[0] = &own_gpu;
        memories[1] = strcmp(name, "mixed") == 0 ? &host_memory : &own_gpu;
        return true;
    }
#endif
    return strcmp(name, "host") == 0;
}

int main(int argc, char **argv)
{
    if (argc > 1 && choose_memory(argv[1]))
        return trial_main(suite_cases, suite_case_count, argc - 1, argv + 1);
    fprintf(stderr, "usage: %s host|device|mixed [TEST...]\n", argv[0]);
    return 2;
}
