/* Decides which checks run on which route, and for how long. */
#include "tools/info/check/check.h"

#include "api/internal.h"
#include "base/error.h"
#include "tools/info/check/fail.h"
#include "tools/info/check/output.h"
#include "tools/info/check/rounds.h"
#include "tools/info/check/sharing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NCCL takes time and GPU memory for each peer that a rank has a message for. */
enum { MAX_DENSE_RANKS = 256 };

static const struct check checks[] = {
    {"allreduce", &pattern_allreduce, BLOCKING},
    {"exchange", &pattern_exchange, BLOCKING},
    {"grid_update", &pattern_grid_update, BLOCKING},
    {"grid_reduce", &pattern_grid_reduce, BLOCKING},
    {"mesh_update", &pattern_mesh_update, BLOCKING},
    {"mesh_reduce", &pattern_mesh_reduce, BLOCKING},
    {"allreduce_stream", &pattern_allreduce, ON_STREAM},
    /* Before the graphs, after which NCCL is no longer split. */
    {"allreduce_split", &pattern_allreduce, IN_SUB_GROUP},
    {"allgather_split", &pattern_allgather, IN_SUB_GROUP},
    {"allreduce_graph", &pattern_allreduce, IN_GRAPH},
    {"grid_graph", &pattern_grid_update, IN_GRAPH},
    {"grid_plan", &pattern_grid_update, PLANNED},
    {"exchange_later", &pattern_exchange, DEFERRED},
    {"allreduce_alloc", &pattern_allreduce, ON_ALLOCATED_MEMORY},
    {"broadcast", &pattern_broadcast, BLOCKING},
    {"reduce", &pattern_reduce, BLOCKING},
    {"reduce_scatter", &pattern_reduce_scatter, BLOCKING},
    {"allgather", &pattern_allgather, BLOCKING},
    {"gather", &pattern_gather, BLOCKING},
    {"scatter", &pattern_scatter, BLOCKING},
    {"alltoall", &pattern_alltoall, BLOCKING},
};

/* NCCL comes last, since it is the likeliest to hang, and the slowest to start. */
static const struct way {
    enum route route;
    const char *settings;
    bool is_on_gpu;
    double deadline; /* seconds after cohort_init; later, only the route's first check starts */
} ways[] = {
    {ROUTE_SHM, "shm=on", false, 8},
    {ROUTE_MPI, "shm=off", false, 16},
    {ROUTE_STAGED, "backend=mpi", true, 26},
    {ROUTE_NCCL, "backend=nccl", true, 45},
};
_Static_assert(COUNT_OF(ways) * COUNT_OF(checks) <= MAX_RESULTS, "there is room for every result");

struct job {
    cohort_group *world;
    cohort_group *parent; /* of the routes' groups; it returns the error if one cannot be made */
    const struct gpu_runtime *gpu; /* NULL unless all ranks have one */
    struct sharing sharing;
    bool prints_table;
    double start;
    struct results results;
};

/* Of the user's settings, it keeps those that describe the machine or ask for a log. The others
 * could close a route, hide an error or overwrite a profile. */
static cohort_status choose_settings(struct text *text)
{
    static const char *const kept[] = {"gpus", "bind", "launch_check", "thresholds", "log"};
    struct settings user;
    TRY(settings_load(&user, NULL));
    const char *timeout = user.env ? getenv("COHORT_TIMEOUT") : NULL;
    text_add(text, "env=off name=check backend=mpi warn_after=15 timeout=%.3f",
             timeout && *timeout ? user.timeout : 30);
    for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT;
         setting++)
        for (size_t i = 0; i < COUNT_OF(kept); i++)
            if (strcmp(setting->key, kept[i]) == 0) {
                text_add(text, " %s=", setting->key);
                settings_add_value(text, &user, setting);
            }
    return COHORT_OK;
}

/* ---- What can run. Each function is collective, and says why not in the thread's error. ---- */

static cohort_status find_gpu(const cohort_group *world)
{
#ifndef HAVE_CUDA
    (void)world;
    return FAIL(COHORT_ERR_UNSUPPORTED, "cohort was built without CUDA and NCCL");
#else
    const bool is_barred = internal_facts(world).settings->gpus.mode == GPUS_NONE;
    const cohort_status status =
        cohort_device(world) >= 0
            ? COHORT_OK
            : FAIL(COHORT_ERR_DEVICE, "rank %d has no GPU%s", cohort_rank(world),
                   is_barred ? ", because COHORT_GPUS is none" : "");
    return error_share(status, cohort_comm(world));
#endif
}

static enum outcome set_aside(char *reason, enum outcome outcome)
{
    snprintf(reason, REASON_CAPACITY, "%.*s", REASON_CAPACITY - 1, error_text());
    return outcome;
}

/* PASSED if the route is open. Any `*group` is the caller's to free. */
static enum outcome open_route(const struct job *job, const struct way *way, cohort_group **group,
                               char *reason)
{
    if (way->is_on_gpu && find_gpu(job->world) != COHORT_OK)
        return set_aside(reason, SKIPPED);
    char settings[128];
    snprintf(settings, sizeof settings, "errors=abort name=start-of-%s %s", route_names[way->route],
             way->settings);
    if (cohort_group_split(job->parent, 0, 0, settings, group) != COHORT_OK) {
        /* The error starts with the call, the group and its setting, none of which is the user's.
         */
        const char *cause = strstr(error_text(), "NCCL cannot serve: ");
        cause = strstr(cause ? cause : error_text(), ": ");
        error_set("%s", cause ? cause + 2 : error_text());
        set_aside(reason, FAILED);
        /* NCCL is not at fault where it is absent, or is bound to refuse. */
        const bool is_excused = way->route == ROUTE_NCCL &&
                                (job->sharing.shares_gpu || !cohort_backend_available("nccl"));
        return largest_of(is_excused, job->world) ? SKIPPED : FAILED;
    }
    if (way->route != ROUTE_SHM || internal_facts(*group).uses_shm)
        return PASSED;
    error_set(cohort_node_count(*group) == cohort_size(*group) ? "no two ranks share a node"
                                                               : "/dev/shm cannot be used");
    return set_aside(reason, SKIPPED);
}

/* Host buffers have no stream, and a staged call cannot be captured. Only on NCCL is a
 * sub-group made in another way than the world. */
static bool exists(const struct check *check, const struct way *way)
{
    return check->manner == IN_GRAPH || check->manner == IN_SUB_GROUP
               ? way->route == ROUTE_NCCL
               : check->manner != ON_STREAM || way->is_on_gpu;
}

/* ---- Running ---- */

static void run_check(const struct job *job, const struct way *way, const struct check *check,
                      const struct venue *venue, struct result *result)
{
    name_activity(venue->group, "%s-on-%s", result->name, result->route);
    result->outcome = SKIPPED;
    result->is_out_of_time =
        check > checks && largest_of(MPI_Wtime() - job->start, venue->group) > way->deadline;
    if (result->is_out_of_time)
        snprintf(result->reason, REASON_CAPACITY, "the time for this route has run out");
    else if (check->pattern->is_dense && cohort_size(venue->group) > MAX_DENSE_RANKS)
        snprintf(result->reason, REASON_CAPACITY, "it connects too many pairs on over %d ranks",
                 MAX_DENSE_RANKS);
    else
        run_rounds(result, check, venue);
}

static void show(const struct job *job, const struct result *result)
{
    if (job->prints_table)
        print_result(result);
    else if (result->outcome == FAILED && cohort_rank(job->world) == 0)
        fprintf(stderr, "cohort-info: %s failed on the route %s: %s\n", result->name, result->route,
                result->reason);
}

static void run_route(struct job *job, const struct way *way)
{
    struct result whole = {"all", .route = route_names[way->route]};
    cohort_group *group = NULL;
    name_activity(job->parent, "start-of-%s", whole.route);
    whole.outcome = open_route(job, way, &group, whole.reason);
    const bool is_open = whole.outcome == PASSED;
    struct venue venue = {0};
    if (is_open)
        venue = venue_open(group, way->is_on_gpu ? job->gpu : NULL);
    else
        show(job, &whole);
    for (const struct check *check = checks; check < checks + COUNT_OF(checks); check++) {
        if (!exists(check, way))
            continue;
        struct result *result = &job->results.at[job->results.count++];
        *result = whole;
        result->name = check->name;
        if (is_open) {
            run_check(job, way, check, &venue, result);
            show(job, result);
        }
    }
    venue_close(&venue);
    cohort_group_free(&group);
}

static void conclude(struct job *job)
{
    const bool prints = cohort_rank(job->world) == 0;
    const struct core_share *own = &job->sharing.cores;
    struct core_share *shares =
        prints ? allocate_or_fail((size_t)cohort_size(job->world) * sizeof *own) : NULL;
    cohort_gather(own, shares, 1, COHORT_BYTES(sizeof *own), 0, job->world, cohort_now());
    if (prints) {
        advise(&job->results, shares);
        (job->prints_table ? print_summary : print_results_json)(&job->results);
        fflush(stdout); /* before another rank's exit status makes the launcher end this one */
    }
    free(shares);
}

cohort_status check_job(bool json, bool *passed)
{
    static struct job job;
    char settings[4 * GPU_LIST_CAPACITY];
    struct text text = TEXT_OVER(settings);
    TRY(choose_settings(&text));
    TRY(cohort_init(MPI_COMM_WORLD, settings, &job.world));
    job.start = MPI_Wtime();
    name_activity(job.world, "check");
    if (find_gpu(job.world) == COHORT_OK)
        job.gpu = gpu_runtime_start(fail);
    job.sharing = find_sharing(job.world);
    cohort_group_split(job.world, 0, 0, "errors=return", &job.parent);

    job.prints_table = !json && cohort_rank(job.world) == 0;
    job.results.rank_count = cohort_size(job.world);
    job.results.node_count = cohort_node_count(job.world);
    job.results.shares_gpus = job.gpu && largest_of(job.sharing.shares_gpu, job.world) > 0;
    job.results.simulated = job.gpu && job.gpu->simulated;
    if (job.prints_table)
        print_heading(&job.results);
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        run_route(&job, &ways[i]);
    conclude(&job);

    *passed = results_count(&job.results, FAILED) == 0;
    if (job.gpu)
        job.gpu->stop();
    return cohort_finalize(&job.world);
}
