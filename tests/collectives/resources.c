/* What calls and groups cost. This program replaces malloc, so it cannot run under a sanitizer. */
#include "trial.h"

#include "gpusim/gpusim.h"

#include <dirent.h>
#include <limits.h>
#include <link.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The machine code of a loaded library. */
struct code {
    const char *name;
    uintptr_t start, end;
};

static int note_code(struct dl_phdr_info *object, size_t size, void *pointer)
{
    (void)size;
    struct code *code = pointer;
    for (int i = 0; strstr(object->dlpi_name, code->name) && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            const uintptr_t start = object->dlpi_addr + segment->p_vaddr;
            code->start = start - start % (uintptr_t)sysconf(_SC_PAGESIZE);
            code->end = start + segment->p_memsz;
            return 1;
        }
    }
    return 0;
}

static struct code code_of(const char *name)
{
    struct code code = {.name = name};
    EXPECT_THAT(dl_iterate_phdr(note_code, &code), "%s is not loaded", name);
    return code;
}

/* ---- Allocations that this thread makes from within `watched` ---- */

static _Thread_local struct code watched;
static _Thread_local long allocations;

void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

#define COUNTED(call)                                                                      \
    (allocations +=                                                                        \
     (uintptr_t)__builtin_return_address(0) - watched.start < watched.end - watched.start, \
     call)

void *malloc(size_t size)
{
    return COUNTED(__libc_malloc(size));
}

void *calloc(size_t nmemb, size_t size)
{
    return COUNTED(__libc_calloc(nmemb, size));
}

void *realloc(void *ptr, size_t size)
{
    return COUNTED(__libc_realloc(ptr, size));
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return COUNTED(__libc_memalign(alignment, size));
}

static void the_count_of_allocations_sees_the_librarys(void)
{
    watched = code_of("libcohort.so");
    struct team team = team_make("");
    EXPECT(allocations > 0);
    team_free(&team);
}

static void a_host_call_in_shared_memory_allocates_nothing(void)
{
    static const size_t counts[] = {1, 100, 3000, 100000};
    watched = code_of("libcohort.so");
    struct team team = team_make("");
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        for (enum collective collective = 0; collective < EXCHANGE; collective++) {
            allocations = 0;
            trial_run(&team, (struct plan[]){plan_for(collective, counts[i], NOW, HOST)});
            if (strcmp(cohort_last_route(team.group), "shm") == 0)
                EXPECT_THAT(allocations == 0, "%s allocated", shapes[collective].name);
        }
    team_free(&team);
}

static void a_plan_allocates_nothing_after_its_first_run(void)
{
    watched = code_of("libcohort.so");
    struct team team = team_make("");
    struct trial trials[COLLECTIVE_COUNT];
    cohort_plan *plan = NULL;
    for (enum collective i = 0; i < COLLECTIVE_COUNT; i++) {
        trial_prepare(&trials[i], &team, (struct plan[]){plan_for(i, 100, NOW, HOST)});
        trials[i].planned = &plan;
        EXPECT_OK(trial_call(&trials[i]));
    }
    EXPECT_OK(cohort_plan_commit(plan));
    for (int run = 0; run < 6; run++) {
        cohort_request *request = NULL;
        allocations = 0;
        EXPECT_OK(cohort_plan_run(plan, run % 2 ? cohort_later(&request) : cohort_now()));
        EXPECT_OK(cohort_wait(&request));
        EXPECT(run < 2 || allocations == 0);
    }
    team_free(&team);
    for (enum collective i = 0; i < COLLECTIVE_COUNT; i++)
        trial_free(&trials[i]);
}

static long costly_cuda_calls(void)
{
    static const char *const prefixes[] = {
        "cudaMalloc",           "cudaHostAlloc",         "cudaFree",
        "cudaEventCreate",      "cudaStreamCreate",      "cudaMemcpy$",
        "cudaEventSynchronize", "cudaStreamSynchronize", "cudaDeviceSynchronize"};
    long calls = 0;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        calls += gpusim_calls(prefixes[i]);
    return calls;
}

/* While the call runs MPI's code is not executable, so any use of it would crash. */
static void a_stream_call_neither_calls_mpi_nor_allocates_nor_synchronises(void)
{
    const struct code mpi = code_of("/libmpi.so");
    watched = code_of("libcohort.so");
    struct team team = team_make("");
    for (enum collective collective = 0; collective < COLLECTIVE_COUNT; collective++) {
        if (collective == SCAN || collective == EXSCAN)
            continue;
        struct trial trial;
        trial_prepare(&trial, &team, (struct plan[]){plan_for(collective, 50, ON_STREAM, DEVICE)});
        const long before = costly_cuda_calls();
        allocations = 0;
        EXPECT_EQUAL(mprotect((void *)mpi.start, mpi.end - mpi.start, PROT_READ), 0);
        trial_start(&trial);
        EXPECT_EQUAL(mprotect((void *)mpi.start, mpi.end - mpi.start, PROT_READ | PROT_EXEC), 0);
        EXPECT_THAT(allocations == 0, "%s allocated", shapes[collective].name);
        EXPECT_EQUAL(costly_cuda_calls(), before);
        trial_check(&trial);
        trial_free(&trial);
    }
    team_free(&team);
}

/* ---- Groups ---- */

static long entries_in(const char *folder)
{
    long count = 0;
    DIR *listing = opendir(folder);
    while (listing && readdir(listing))
        count++;
    if (listing)
        closedir(listing);
    return count;
}

static long mappings(void)
{
    long lines = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int c; maps && (c = fgetc(maps)) != EOF;)
        lines += c == '\n';
    if (maps)
        fclose(maps);
    return lines;
}

struct holdings {
    long heap, files, threads, mappings, gpu_objects, communicator;
};

static struct holdings holdings(void)
{
    /* Handles are reused, so a leaked communicator shows in the next one's number. */
    MPI_Comm next;
    MPI_Comm_dup(MPI_COMM_SELF, &next);
    const long number = MPI_Comm_c2f(next);
    MPI_Comm_free(&next);
    const struct mallinfo2 heap = mallinfo2();
    return (struct holdings){(long)(heap.uordblks + heap.hblkhd),
                             entries_in("/proc/self/fd"),
                             entries_in("/proc/self/task"),
                             mappings(),
                             gpusim_live(""),
                             number};
}

static void make_use_and_free(int rounds)
{
    const bool has_gpu = cohort_device(world) >= 0;
    for (int round = 0; round < rounds; round++) {
        cohort_group *group = NULL;
        const char *settings = round % 3 ? "name=passing" : "check=all";
        if (round % 2)
            EXPECT_OK(cohort_group_split(world, 0, -world_rank, settings, &group));
        else
            EXPECT_OK(cohort_group_select(world, (int[]){1, 0}, 2, settings, &group));
        const struct team team = team_of(group, settings);
        const enum collective collective = (enum collective)(round % COLLECTIVE_COUNT);
        trial_run(&team, (struct plan[]){plan_for(collective, 50, LATER, HOST)});
        trial_run(&team, (struct plan[]){plan_for(ALLREDUCE, 50, NOW, has_gpu ? DEVICE : HOST)});
        EXPECT_OK(cohort_group_free(&group));
    }
}

/* A leak shows in every lap. MPI's free lists grow now and then, by tens of KiB at once. */
static void groups_leak_nothing(int laps, int rounds)
{
    make_use_and_free(COLLECTIVE_COUNT);
    const struct holdings before = holdings();
    struct holdings after = before;
    long least_growth = LONG_MAX;
    for (int lap = 0; lap < laps; lap++) {
        const long heap = after.heap;
        make_use_and_free(rounds);
        after = holdings();
        if (after.heap - heap < least_growth)
            least_growth = after.heap - heap;
    }
    /* The smallest leak would be one 32-byte block for each group. */
    EXPECT_THAT(least_growth < 16L * rounds, "the heap grew by at least %ld bytes in each lap",
                least_growth);
    EXPECT_EQUAL(after.files, before.files);
    EXPECT(after.threads <= before.threads + 2); /* a joined thread is listed a little longer */
    EXPECT(after.mappings <= before.mappings + 16);
    EXPECT_EQUAL(after.gpu_objects, before.gpu_objects);
    EXPECT_EQUAL(after.communicator, before.communicator);
}

static void ten_thousand_groups_leak_nothing(void)
{
    groups_leak_nothing(5, 2000);
}

static void groups_with_gpus_leak_nothing(void)
{
    groups_leak_nothing(5, 100);
}

/* With a few more communicators to spare each time, so that each one in turn is the one to fail. */
static void running_out_of_communicators_is_a_clear_error(void)
{
    enum { MOST = 1 << 17, ENOUGH = 16 };
    MPI_Comm *taken = allocate(MOST, sizeof *taken);
    MPI_Comm parent;
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    MPI_Comm_set_errhandler(parent, MPI_ERRORS_RETURN);
    int count = 0;
    while (count < MOST && MPI_Comm_dup(parent, &taken[count]) == MPI_SUCCESS)
        count++;
    EXPECT(count < MOST);

    cohort_group *group = NULL;
    int spare = 0;
    for (; spare < ENOUGH && !group; spare++) {
        const cohort_status status = cohort_group_split(world, 0, 0, NULL, &group);
        if (spare == 0 || status != COHORT_OK)
            EXPECT_ERROR(status, COHORT_ERR_MPI, "group_split", "communicator");
        EXPECT_OK(cohort_barrier(world, cohort_now()));
        MPI_Comm_free(&taken[--count]);
    }
    if (EXPECT(group != NULL))
        EXPECT_OK(cohort_barrier(group, cohort_now()));
    while (count > 0)
        MPI_Comm_free(&taken[--count]);
    MPI_Comm_free(&parent);
    free(taken);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(the_count_of_allocations_sees_the_librarys),
        TEST(a_host_call_in_shared_memory_allocates_nothing),
        TEST(a_plan_allocates_nothing_after_its_first_run),
        TEST(a_stream_call_neither_calls_mpi_nor_allocates_nor_synchronises),
        TEST(ten_thousand_groups_leak_nothing),
        TEST(groups_with_gpus_leak_nothing),
        TEST(running_out_of_communicators_is_a_clear_error),
    };
    return RUN_IN_WORLD(tests, argc, argv);
}
