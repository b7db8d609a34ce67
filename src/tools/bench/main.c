/* cohort-bench: times cohort's collectives beside plain MPI or NCCL, and checks every result. */
#include "base/types.h"
#include "fatal.h"
#include "report.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct bench {
    struct options options;
    cohort_group *world;
    const struct gpu_runtime *gpu; /* NULL for host buffers */
    bool prints;
    uint64_t wrong;
};

/* The job is one of `sizes`, which share the time. */
static void run_job(struct bench *bench, struct series *series, struct job *job, int sizes)
{
    const struct options *options = &bench->options;
    const size_t rounds = options->rounds ? options->rounds : MAX_ROUNDS;
    const double seconds = options->rounds ? INFINITY : options->seconds / sizes;
    job->later = options->later;
    job->alloc = options->alloc;
    job->stream = bench->gpu && !options->blocking && !options->later ? bench->gpu->stream : NULL;
    const struct measurement measurement = measure(job, bench->gpu, rounds, seconds);
    bench->wrong += measurement.wrong[SIDE_COHORT];
    if (bench->prints)
        report_row(options, series, job, &measurement);
}

static void run_sizes(struct bench *bench, enum kind kind, cohort_type type, cohort_op op)
{
    const struct options *options = &bench->options;
    int sizes = 0;
    for (size_t bytes = options->min_bytes; bytes <= options->max_bytes; bytes *= options->factor)
        sizes++;

    struct series series = {.kind = kind, .name = collective_table[kind].name};
    size_t last_count = SIZE_MAX;
    for (size_t bytes = options->min_bytes; bytes <= options->max_bytes; bytes *= options->factor) {
        struct job job = job_make(kind, type, op, bytes, bench->world);
        /* Several small sizes may round to one element per block. */
        if (job.count != last_count)
            run_job(bench, &series, &job, sizes);
        last_count = job.count;
        job_free(&job);
    }
    if (bench->prints)
        report_series(options, &series);
}

static void run_halos(struct bench *bench)
{
    static const char *const names[AXES] = {"halo_x", "halo_y", "halo_z"};
    const struct options *options = &bench->options;
    int sizes = 0;
    for (size_t edge = 0; (edge = options_next_edge(options, edge));)
        sizes++;

    struct series all = {.kind = KIND_halo, .name = "halo"};
    for (int axis = 0; axis < AXES; axis++) {
        struct series series = {.kind = KIND_halo, .name = names[axis]};
        for (size_t edge = 0; (edge = options_next_edge(options, edge));) {
            struct job job = job_make_halo(axis, edge, bench->world);
            run_job(bench, &series, &job, sizes);
            job_free(&job);
        }
        if (bench->prints)
            report_series(options, &series);
        series_merge(&all, &series);
    }
    if (bench->prints)
        report_series(options, &all);
}

static void run_collective(struct bench *bench, enum kind kind)
{
    const struct options *options = &bench->options;
    if (kind == KIND_halo) {
        run_halos(bench);
        return;
    }
    for (cohort_type type = COHORT_I8; type < TYPE_LIMIT; type++) {
        if (!(options->types >> type & 1))
            continue;
        if (!collective_table[kind].combines)
            run_sizes(bench, kind, type, COHORT_SUM);
        else
            for (cohort_op op = COHORT_SUM; op <= COHORT_BXOR; op++)
                if (options->ops >> (op - COHORT_SUM) & 1 && op_suits(op, type))
                    run_sizes(bench, kind, type, op);
        if (kind == KIND_barrier)
            return;
    }
}

static int run_all(struct bench *bench)
{
    if (bench->options.device) {
        bench->gpu = gpu_runtime_start(fatal);
        plain_nccl_start(bench->gpu, bench->world);
    }
    if (bench->prints)
        report_start(&bench->options, bench->world, bench->gpu && bench->gpu->simulated);
    for (enum kind kind = 0; kind < COLLECTIVE_COUNT; kind++)
        if (bench->options.collectives >> kind & 1)
            run_collective(bench, kind);
    if (bench->gpu) {
        plain_nccl_stop();
        bench->gpu->stop();
    }
    if (bench->wrong && bench->prints)
        fprintf(stderr, "cohort-bench: wrong elements: %" PRIu64 "\n", bench->wrong);
    return bench->wrong ? EXIT_WRONG : EXIT_SUCCESS;
}

static bool all_have_gpus(const cohort_group *world)
{
    int lowest = cohort_device(world);
    MPI_Allreduce(MPI_IN_PLACE, &lowest, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    return lowest >= 0;
}

int main(int argc, char **argv)
{
    struct bench bench = {0};
    const char *error = options_parse(&bench.options, argc, argv);
    /* Only this setting lets a collective on a GPU be deferred. */
    const char *settings =
        !error && bench.options.device && bench.options.later ? "memory=device" : NULL;
    if (cohort_init(MPI_COMM_WORLD, settings, &bench.world) != COHORT_OK) {
        fprintf(stderr, "cohort-bench: %s\n", cohort_last_error());
        return EXIT_TROUBLE;
    }
    bench.prints = cohort_rank(bench.world) == 0;
    if (!error && bench.options.device && !all_have_gpus(bench.world))
        error =
            "--device needs a GPU for every rank, but some have none; run cohort-info to see which";
    if (error && bench.prints)
        fprintf(stderr, "cohort-bench: %s\n", error);

    const int status = error ? EXIT_TROUBLE : run_all(&bench);
    fflush(stdout);
    cohort_finalize(&bench.world);
    return status;
}
