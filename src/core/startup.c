/* Starts an instance: MPI if need be, the directory, and the world. */
#include "core/instance.h"
#include "core/nccl_start.h"
#include "host/reduce/kernels.h"
#include "launch/launcher.h"
#include "monitor/watchdog/fatal.h"

#include <string.h>

static void add_device_route(struct text *text, const cohort_group *world)
{
    int version = 0;
    if (world->device.nccl && nccl_load(&version) == COHORT_OK)
        text_add(text, "nccl %d.%d.%d", version / 10000, version / 100 % 100, version % 100);
    else if (world->device.awaits_nccl)
        text_add(text, "nccl, from its first use");
    else
        text_add(text, world->device.are_open ? "staged" : "none");
    text_add(text, "; %d of %d ranks have a GPU", world->device.gpu_count, world->layout.size);
}

static void log_summary(const cohort_group *world)
{
    const struct layout *layout = &world->layout;
    if (layout->rank != 0 || world->settings.log < LOG_INFO)
        return;
    char buffer[ERROR_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    text_add(&text, "version %s, %d rank%s on %d node%s", PACKAGE_VERSION, layout->size,
             layout->size == 1 ? "" : "s", layout->node_count, layout->node_count == 1 ? "" : "s");
    text_add(&text, "\n  host route:   %s, with %s kernels", world->host.uses_shm ? "shm" : "mpi",
             kernel_variant());
    text_add(&text, "\n  device route: ");
    add_device_route(&text, world);
    text_add(&text, "\n  settings:    ");
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        text_add(&text, " %s=", setting_table[i].key);
        settings_add_value(&text, &world->settings, &setting_table[i]);
    }
    log_at(world->settings.log, LOG_INFO, "%s", buffer);
}

static cohort_status check_launch(MPI_Comm comm, const struct settings *settings)
{
    if (comm == MPI_COMM_NULL)
        return FAIL(COHORT_ERR_ARGUMENT, "comm is MPI_COMM_NULL");
    int is_inter = 0;
    TRY_MPI(MPI_Comm_test_inter, comm, &is_inter);
    if (is_inter)
        return FAIL(COHORT_ERR_ARGUMENT,
                    "comm is an inter-communicator; merge it with MPI_Intercomm_merge first");
    int world_size = 0;
    PMPI_Comm_size(MPI_COMM_WORLD, &world_size);
    return settings->launch_check ? launcher_check(world_size) : COHORT_OK;
}

/* Only for the report on a rank that does not come, so a failure here does not matter. */
static void expect_arrivals(struct arrivals *arrivals, MPI_Comm comm)
{
    int size = 0;
    PMPI_Comm_size(MPI_COMM_WORLD, &size);
    arrivals->job_size = size;
    int *ranks = comm == MPI_COMM_WORLD ? NULL : calloc(2 * (size_t)size, sizeof size);
    if (!ranks)
        return;
    int *all = ranks + size;
    for (int rank = 0; rank < size; rank++)
        all[rank] = rank;
    MPI_Group job = MPI_GROUP_NULL;
    MPI_Group expected = MPI_GROUP_NULL;
    PMPI_Comm_group(MPI_COMM_WORLD, &job);
    PMPI_Comm_group(comm, &expected);
    PMPI_Group_translate_ranks(job, size, all, expected, ranks);
    PMPI_Group_free(&job);
    PMPI_Group_free(&expected);
    arrivals->ranks = ranks;
}

/* cohort_comm() stands for a duplicate of `comm`. */
static cohort_status keep_topology(cohort_group *world, MPI_Comm comm)
{
    MPI_Comm shaped = MPI_COMM_NULL;
    TRY(comm_topology_copy(comm, world->control, &shaped));
    if (shaped != MPI_COMM_NULL)
        group_give_user_comm(world, shaped, comm);
    return COHORT_OK;
}

/* `status` is this rank's verdict on its arguments. `*rank` is set once the ranks fail together. */
static cohort_status join(cohort_group *world, struct given_comm given, cohort_status status,
                          int *rank)
{
    char verdict[ERROR_CAPACITY];
    memcpy(verdict, error_text(), sizeof verdict);
    const struct settings *settings = &world->settings;
    TRY(instance_start_mpi(settings));
    fatal_prepare();
    MPI_Comm comm = given.is_fortran ? PMPI_Comm_f2c(given.fortran) : given.c;
    if (!comm)
        return FAIL(COHORT_ERR_ARGUMENT, "comm is not a communicator");
    TRY(check_launch(comm, settings));

    expect_arrivals(&world->instance->monitor.arrivals, comm);
    TRY(own_comm_first(comm, &world->control));
    world->is_open = true;
    PMPI_Comm_rank(comm, rank);
    if (*rank == 0)
        settings_warn_of_unknown_variables(settings);
    error_set("%s", verdict);
    TRY(error_agree(status, world->control));
    /* Not earlier: a rank that is not in this call may have been making a communicator too. */
    world->instance->monitor.arrivals.are_complete = true;
    monitor_use_settings(&world->monitor);
    if (settings->nccl_overlap == NCCL_OVERLAP_ON)
        nccl_ask_for_overlap();
    TRY(directory_make(world->instance));
    TRY(group_open(world, world->control, (struct comm_source){world->control, TAG_NEW_COMM},
                   comm));
    TRY(group_offer_nccl(world));
    TRY(keep_topology(world, comm));
    return instance_hook_mpi_finalize(world->instance);
}

static cohort_status join_watched(struct instance *instance, struct given_comm comm,
                                  cohort_status status, int *rank)
{
    cohort_group *world = instance->world;
    struct watch *watch = &world->monitor.watch;
    const double max_warn_after = instance->monitor.client->max_warn_after_in_init;
    if (max_warn_after > 0 && watch->warn_after > max_warn_after)
        watch->warn_after = max_warn_after;
    const cohort_status started = watchdog_start();
    watch_enter(watch, label_make(CALL_INIT, 0), 0);
    watchdog_show_joining(true);
    status = join(world, comm, started != COHORT_OK ? started : status, rank);
    watchdog_show_joining(false);
    watch_leave(watch);
    watchdog_pause();
    free(atomic_exchange(&instance->monitor.arrivals.ranks, NULL));
    watchdog_resume();
    return status;
}

cohort_status instance_start(struct given_comm comm, const char *text, const struct client *client,
                             cohort_group **world)
{
    struct settings settings;
    cohort_status status = settings_load(&settings, text);
    if (world)
        *world = NULL;
    else
        status = FAIL(COHORT_ERR_ARGUMENT, "world is NULL; pass the address of a handle");

    int rank = 0;
    struct instance *instance = instance_create(&settings, client);
    status = instance ? join_watched(instance, comm, status, &rank) : COHORT_ERR_MEMORY;

    if (status != COHORT_OK || !world) {
        error_set("cohort_init: %s", error_text());
        if (settings.errors == ERRORS_ABORT && rank == 0)
            fatal_end(NULL, status, error_text());
        if (settings.errors == ERRORS_ABORT)
            fatal_end_quietly(status);
        if (instance)
            instance_destroy(instance);
        return status;
    }
    instance_enlist(instance);
    *world = instance->world;
    log_summary(*world);
    return COHORT_OK;
}
