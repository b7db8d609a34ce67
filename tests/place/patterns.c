/* The map on made-up machines, with ranks bound as launchers bind them. */
#include "place/machine.h"
#include "support/suite.h"
#include "tools/info/map_together.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_GPUS = 16, MAX_RANKS = 32, MACHINES = 40 };

/* CPUs are numbered in order: package by package, NUMA node by NUMA node, core by core. */
struct shape {
    int packages, numas, cores, threads; /* each within the one before */
    int gpu_count;
    int homes[MAX_GPUS]; /* each GPU's NUMA node, in CUDA's order */
    const char *allowed;
};

struct job {
    struct shape shape;
    struct machine_gpu gpus[MAX_GPUS];
    const char *bus_ids[MAX_GPUS];
    struct map_node node;
    hwloc_cpuset_t cpus[MAX_RANKS];
    int choices[MAX_RANKS];
};

static void open_job(struct job *job, struct shape shape)
{
    job->shape = shape;
    for (int gpu = 0; gpu < shape.gpu_count; gpu++) {
        /* Neither CUDA's order nor the NUMA nodes' is the order of the bus. */
        snprintf(job->gpus[gpu].bus_id, sizeof job->gpus[gpu].bus_id, "%04x:%02x:00.0", gpu % 2,
                 0x10 + (gpu * 7 & 15));
        job->gpus[gpu].numa = shape.homes[gpu];
        job->bus_ids[gpu] = job->gpus[gpu].bus_id;
    }
    char description[80];
    snprintf(description, sizeof description, "pack:%d l3:%d [numa] core:%d pu:%d", shape.packages,
             shape.numas, shape.cores, shape.threads);
    char *xml = machine_xml(description, shape.allowed, job->gpus, shape.gpu_count);
    char path[] = "machine-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    CU_ASSERT_FATAL(file && fputs(xml, file) >= 0 && fclose(file) == 0);
    free(xml);
    job->node = (struct map_node){.bus_ids = job->bus_ids, .gpu_count = shape.gpu_count};
    job->node.topology = topology_load(path, true);
    CU_ASSERT_PTR_NOT_NULL_FATAL(job->node.topology);
    unlink(path);
    for (int rank = 0; rank < MAX_RANKS; rank++)
        job->cpus[rank] = hwloc_bitmap_alloc();
}

static void close_job(struct job *job)
{
    for (int rank = 0; rank < MAX_RANKS; rank++)
        hwloc_bitmap_free(job->cpus[rank]);
    if (job->node.topology)
        hwloc_topology_destroy(job->node.topology);
}

static void bind_rank(struct job *job, int rank, int first_core, int cores)
{
    const int threads = job->shape.threads;
    hwloc_bitmap_zero(job->cpus[rank]);
    hwloc_bitmap_set_range(job->cpus[rank], (unsigned)(first_core * threads),
                           (first_core + cores) * threads - 1);
}

/* `lists` ends with NULL. Returns the GPUs of the ranks as digits. */
static const char *map_of(struct job *job, const char *const *lists)
{
    static char digits[MAX_RANKS + 1];
    int size = 0;
    for (; lists[size]; size++)
        hwloc_bitmap_list_sscanf(job->cpus[size], lists[size]);
    job->node.rank_count = size;
    CU_ASSERT_EQUAL_FATAL(map_together(&job->node, job->cpus, job->choices), COHORT_OK);
    for (int rank = 0; rank < size; rank++)
        digits[rank] = (char)('0' + job->choices[rank]);
    digits[size] = '\0';
    return digits;
}
#define EXPECT_MAP(job, gpus, ...) \
    CU_ASSERT_STRING_EQUAL(map_of(job, (const char *const[]){__VA_ARGS__, NULL}), gpus)

static void gpus_are_joined_by_bus_id_and_load_comes_before_distance(void)
{
    struct job job;
    open_job(&job, (struct shape){2, 1, 4, 1, .gpu_count = 2, {1, 0}});
    EXPECT_MAP(&job, "10", "0-3", "4-7");
    EXPECT_MAP(&job, "01", "7", "2");
    EXPECT_MAP(&job, "1", "0");
    EXPECT_MAP(&job, "10", "0", "1");
    EXPECT_MAP(&job, "10", "0-7", "5");
    EXPECT_MAP(&job, "10", "1-4", "3-6");
    EXPECT_MAP(&job, "01", "4-7", "0-3");
    EXPECT_MAP(&job, "01010", "0-7", "0-7", "0-7", "0-7", "0-7");
    close_job(&job);
}

static void a_gpu_in_the_same_package_beats_one_in_another(void)
{
    struct job job;
    open_job(&job, (struct shape){2, 2, 2, 1, .gpu_count = 2, {3, 1}});
    EXPECT_MAP(&job, "10", "0", "4");
    EXPECT_MAP(&job, "01", "5", "1");
    close_job(&job);
}

static void gpus_by_forbidden_cores_are_used_last(void)
{
    struct job job;
    open_job(&job, (struct shape){2, 2, 2, 1, .gpu_count = 3, {3, 1, 0}, .allowed = "0-1"});
    EXPECT_MAP(&job, "2", "0-1");
    EXPECT_MAP(&job, "21", "0", "1");
    EXPECT_MAP(&job, "012", "0-1", "0-1", "0-1");
    close_job(&job);
}

static void gpus_go_in_order_where_the_topology_says_nothing(void)
{
    struct job job;
    open_job(&job, (struct shape){2, 1, 4, 1, .gpu_count = 3, {-1, -1, -1}});
    EXPECT_MAP(&job, "0120", "7", "0", "4", "1");
    hwloc_topology_destroy(job.node.topology);
    job.node.topology = NULL;
    EXPECT_MAP(&job, "0120", "7", "0", "4", "1");
    close_job(&job);
}

static void package_and_cache_are_those_that_hold_the_whole_binding(void)
{
    static const struct {
        const char *cpus;
        int package, cache;
    } cases[] = {{"0", 0, 0}, {"4-7", 0, 1}, {"3-4", 0, -1}, {"13", 1, 3}, {"7-8", -1, -1}};
    struct job job;
    open_job(&job, (struct shape){2, 2, 2, 2, .allowed = "4-15"});
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        hwloc_bitmap_list_sscanf(job.cpus[0], cases[i].cpus);
        CU_ASSERT_EQUAL(topology_package(job.node.topology, job.cpus[0]), cases[i].package);
        CU_ASSERT_EQUAL(topology_cache(job.node.topology, job.cpus[0]), cases[i].cache);
    }
    CU_ASSERT_EQUAL(topology_package(NULL, NULL), -1);
    close_job(&job);
}

enum pattern {
    UNBOUND,
    PACKED,         /* mpirun --map-by core; srun -m block:block -c WIDTH */
    PACKED_SHIFTED, /* the same, on a node whose first cores are another job's */
    DEALT_CORES,    /* mpirun --map-by package --bind-to core; srun -c WIDTH */
    FILLED_CORES,   /* mpirun --map-by ppr:N:package --bind-to core */
    DEALT_PACKAGES, /* mpirun's default */
    FILLED_PACKAGES,
    DEALT_NUMAS,
    TILED_BACKWARDS,
    SPREAD,
    PATTERN_COUNT
};

/* False if the pattern does not fit. */
static bool bind_ranks(struct job *job, enum pattern pattern, int size, int width)
{
    const struct shape *shape = &job->shape;
    const int packages = shape->packages;
    const int in_package = shape->numas * shape->cores;
    const int all = packages * in_package;
    const int each = (size + packages - 1) / packages;
    job->node.rank_count = size;
    for (int rank = 0; rank < size; rank++) {
        const struct {
            bool fits;
            int first, count;
        } bindings[PATTERN_COUNT] = {
            [UNBOUND] = {true, 0, all},
            [PACKED] = {size * width <= all, rank * width, width},
            [PACKED_SHIFTED] = {(size + 1) * width <= in_package, all - (size - rank) * width,
                                width},
            [DEALT_CORES] = {each * width <= in_package,
                             rank % packages * in_package + rank / packages * width, width},
            [FILLED_CORES] = {each * width <= in_package,
                              rank / each * in_package + rank % each * width, width},
            [DEALT_PACKAGES] = {true, rank % packages * in_package, in_package},
            [FILLED_PACKAGES] = {true, rank / each * in_package, in_package},
            [DEALT_NUMAS] = {true, rank * shape->cores % all, shape->cores},
            [TILED_BACKWARDS] = {all % size == 0, (size - 1 - rank) * all / size, all / size},
            [SPREAD] = {all % size == 0 && width <= all / size && width < in_package,
                        rank * all / size, width},
        };
        if (!bindings[pattern].fits)
            return false;
        bind_rank(job, rank, bindings[pattern].first, bindings[pattern].count);
    }
    return true;
}

static bool is_even(const struct job *job)
{
    int loads[MAX_GPUS] = {0};
    for (int rank = 0; rank < job->node.rank_count; rank++)
        loads[job->choices[rank]]++;
    const int least = job->node.rank_count / job->node.gpu_count;
    for (int gpu = 0; gpu < job->node.gpu_count; gpu++)
        if (loads[gpu] < least || loads[gpu] > least + 1)
            return false;
    return true;
}

static bool all_share_a_package_with_their_gpu(const struct job *job)
{
    const struct shape *shape = &job->shape;
    for (int rank = 0; rank < job->node.rank_count; rank++)
        if (hwloc_bitmap_first(job->cpus[rank]) / (shape->numas * shape->cores * shape->threads) !=
            shape->homes[job->choices[rank]] / shape->numas)
            return false;
    return true;
}

static void choose_alone(struct job *job)
{
    for (int rank = 0; rank < job->node.rank_count; rank++)
        job->choices[rank] = map_alone(&job->node, rank, job->cpus[rank]);
}

/* With `regular`, every package has as many GPUs. */
static struct shape random_shape(unsigned seed, bool regular)
{
    struct shape shape = {.packages = 1 << rand_r(&seed) % 3};
    shape.numas = 1 << rand_r(&seed) % 3;
    shape.cores = 2 + rand_r(&seed) % 5;
    shape.threads = 1 + rand_r(&seed) % 2;
    shape.gpu_count = regular ? shape.packages * (1 + rand_r(&seed) % 3) : 2 + rand_r(&seed) % 7;
    for (int gpu = 0; gpu < shape.gpu_count; gpu++) {
        const int package = (regular ? shape.gpu_count - gpu : rand_r(&seed)) % shape.packages;
        shape.homes[gpu] = package * shape.numas + rand_r(&seed) % shape.numas;
    }
    return shape;
}

static void expect(bool holds, const struct job *job, unsigned seed, enum pattern pattern,
                   int width)
{
    const struct shape *shape = &job->shape;
    if (!holds)
        fprintf(stderr, "seed %u: %dx%dx%d cores, %d GPUs; pattern %d, %d ranks of width %d\n",
                seed, shape->packages, shape->numas, shape->cores, shape->gpu_count, pattern,
                job->node.rank_count, width);
    CU_ASSERT(holds);
}

static void ranks_that_choose_alone_load_the_gpus_evenly(void)
{
    for (unsigned seed = 1; seed <= MACHINES; seed++) {
        struct job job;
        open_job(&job, random_shape(seed, seed % 2));
        for (enum pattern pattern = 0; pattern < PATTERN_COUNT; pattern++)
            for (int size = 1; size <= 2 * job.shape.gpu_count; size++) {
                const int width = 1 + (int)((seed + (unsigned)size) % 3);
                if (!bind_ranks(&job, pattern, size, width))
                    continue;
                choose_alone(&job);
                expect(is_even(&job), &job, seed, pattern, width);
            }
        close_job(&job);
    }
}

/* Where some ranks would have the same cores in another pattern, distinct GPUs come first. */
static bool is_ambiguous(const struct shape *shape, enum pattern pattern, int size)
{
    return (pattern == DEALT_CORES && size > shape->numas * shape->cores) ||
           (pattern == TILED_BACKWARDS && size == shape->packages);
}

static void ranks_that_choose_alone_get_gpus_of_their_own_package(void)
{
    static const enum pattern spread_evenly[] = {DEALT_CORES,     FILLED_CORES,    DEALT_PACKAGES,
                                                 FILLED_PACKAGES, TILED_BACKWARDS, SPREAD};
    for (unsigned seed = 1; seed <= MACHINES; seed++) {
        struct job job;
        open_job(&job, random_shape(seed, true));
        for (size_t i = 0; i < sizeof spread_evenly / sizeof *spread_evenly; i++)
            for (int size = job.shape.packages; size <= job.shape.gpu_count;
                 size += job.shape.packages) {
                if (is_ambiguous(&job.shape, spread_evenly[i], size) ||
                    !bind_ranks(&job, spread_evenly[i], size, 1))
                    continue;
                choose_alone(&job);
                expect(all_share_a_package_with_their_gpu(&job), &job, seed, spread_evenly[i], 1);
            }
        close_job(&job);
    }
}

static void two_ranks_alone_in_one_package_do_not_both_take_its_gpu(void)
{
    struct job job;
    open_job(&job, (struct shape){2, 1, 4, 1, .gpu_count = 2, {1, 0}});
    job.node.rank_count = 2;
    for (int package = 0; package < 2; package++) {
        bind_rank(&job, 0, 4 * package, 4);
        bind_rank(&job, 1, 4 * package, 4);
        choose_alone(&job);
        CU_ASSERT(is_even(&job));
    }
    close_job(&job);
}

static void ranks_bound_at_random_together_load_the_gpus_evenly(void)
{
    for (unsigned seed = 1; seed <= MACHINES; seed++) {
        struct job job;
        open_job(&job, random_shape(seed, false));
        const int all = job.shape.packages * job.shape.numas * job.shape.cores;
        unsigned state = seed;
        job.node.rank_count = 1 + rand_r(&state) % MAX_RANKS;
        for (int rank = 0; rank < job.node.rank_count; rank++) {
            const int first = rand_r(&state) % all;
            bind_rank(&job, rank, first, 1 + rand_r(&state) % (all - first));
        }
        CU_ASSERT_EQUAL_FATAL(map_together(&job.node, job.cpus, job.choices), COHORT_OK);
        expect(is_even(&job), &job, seed, PATTERN_COUNT, 0);
        close_job(&job);
    }
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(gpus_are_joined_by_bus_id_and_load_comes_before_distance),
        TEST(a_gpu_in_the_same_package_beats_one_in_another),
        TEST(gpus_by_forbidden_cores_are_used_last),
        TEST(gpus_go_in_order_where_the_topology_says_nothing),
        TEST(package_and_cache_are_those_that_hold_the_whole_binding),
        TEST(ranks_that_choose_alone_load_the_gpus_evenly),
        TEST(ranks_that_choose_alone_get_gpus_of_their_own_package),
        TEST(two_ranks_alone_in_one_package_do_not_both_take_its_gpu),
        TEST(ranks_bound_at_random_together_load_the_gpus_evenly),
    };
    return SUITE_RUN(tests, argc, argv);
}
