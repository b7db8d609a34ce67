#include "pmpi/layer.h"

#include "base/buffer.h"
#include "base/library.h"
#include "base/log.h"
#include "base/mpi_library.h"
#include "device/pointers.h"
#include "monitor/profile/profile.h"
#include "pmpi/comms.h"
#include "pmpi/datatypes.h"
#include "pmpi/device/staging.h"
#include "pmpi/profilers.h"
#include "pmpi/route/new_comms.h"
#include "pmpi/route/wording.h"
#include "pmpi/type_layout.h"
#include "pmpi/watch/activity.h"
#include "pmpi/watch/progress_hook.h"
#include "pmpi/watch/watcher.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

struct layer layer;

/* ---- The end. MPI_Finalize deletes the attributes of MPI_COMM_SELF, the newest first. ---- */

static void call_at_finalize(MPI_Comm_delete_attr_function *function)
{
    int key = MPI_KEYVAL_INVALID;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, function, &key, NULL);
    PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    PMPI_Comm_free_keyval(&key);
}

/* NCCL is idle, and is left for the end of the process to clear away: many programs call
 * cudaDeviceReset before MPI_Finalize, and its streams are gone by now. */
static int before_instance_closes(MPI_Comm comm, int key, void *value, void *unused)
{
    (void)comm, (void)key, (void)value, (void)unused;
    layer.is_running = layer.sees_messages = layer.stages = false;
    staging_stop();
    activity_own()->caller = NULL;
    activity_enter(activity_own(),
                   &(struct operation){.function = &finalize_function,
                                       .context = comm_find(MPI_COMM_WORLD)->context,
                                       .context_id = WORLD_CONTEXT});
    group_cache_note_histories();
    internal_abandon_nccl(layer.world);
    return MPI_SUCCESS;
}

static int after_instance_closes(MPI_Comm comm, int key, void *value, void *unused)
{
    (void)comm, (void)key, (void)value, (void)unused;
    layer_end_job_on(group_cache_compare_histories());
    watcher_stop();
    if (layer.profile)
        reasons_print();
    new_comms_stop();
    return PMPI_Comm_free(&layer.self);
}

/* ---- The start ---- */

/* `prefix` is a variable's name and an equals sign. */
static bool is_set(const struct settings *settings, const char *prefix)
{
    const size_t length = strlen(prefix);
    for (char **entry = environ; settings->env && entry && *entry; entry++)
        if (strncasecmp(*entry, prefix, length) == 0 && (*entry)[length])
            return true;
    return false;
}

static const struct client client = {
    .group = "communicator",
    .finalize = "MPI_Finalize",
    .inside_init = "inside MPI_Init",
    .outside_init = "without the drop-in layer",
    .init_advice = "Load libcohort_pmpi.so on every rank, as with mpirun -x LD_PRELOAD.",
    .unheard_advice =
        "any of them that no other node lists as waiting is running without the drop-in layer",
    .name_call = wording_name_call,
    .describe_arguments = wording_describe_arguments,
    /* All ranks have just left MPI_Init together, so one that is long in coming lacks the layer. */
    .max_warn_after_in_init = 10,
    .never_waits_to_free = true,
    .never_waits_to_grow = true, /* programs count on a short MPI_Bcast not waiting at its root */
    .times_its_calls = true,
    .ends_with_mpi = true};

static void open_world(const struct settings *asked)
{
    char settings[128];
    /* The program picks its GPU and its cores, and may be one task of a farm. */
    snprintf(settings, sizeof settings,
             "gpus=none memory=host bind=off launch_check=off errors=abort%s%s",
             is_set(asked, "COHORT_TIMEOUT=") ? "" : " timeout=0",
             is_set(asked, "COHORT_NAME=") ? "" : " name=MPI_COMM_WORLD");
    internal_init(MPI_COMM_WORLD, settings, &client, &layer.world);
}

/* Open MPI and MPICH both have this query. */
static bool mpi_is_cuda_aware(const struct settings *settings)
{
    int (*query)(void) = NULL;
    return settings->cuda_aware == CUDA_AWARE_AUTO
               ? library_find("MPIX_Query_cuda_support", &query) && query()
               : settings->cuda_aware == CUDA_AWARE_ON;
}

static void agree_on_gpus(const struct settings *settings)
{
    const bool stages = layer.has_driver && !mpi_is_cuda_aware(settings);
    bool any[] = {layer.has_driver, stages};
    PMPI_Allreduce(MPI_IN_PLACE, any, COUNT_OF(any), MPI_C_BOOL, MPI_LOR, MPI_COMM_WORLD);
    layer.stages = stages;
    layer.expects_gpus = any[0];
    layer.mpi_takes_devices = !any[1];
    if (layer.expects_gpus)
        layer_end_job_on(internal_expect_gpus(layer.world));
}

int layer_start(int code)
{
    if (code != MPI_SUCCESS)
        return code;
    /* internal_init meets any error again, and ends the job for it. */
    struct settings asked;
    settings_load(&asked, NULL);
    layer.has_driver =
        asked.memory != MEMORY_HOST && asked.gpus.mode != GPUS_NONE && pointers_find_driver();

    layer_end_job_on(mpi_library_check());
    profilers_warn_of_shared_functions(asked.log);
    layer_end_job_on(own_comm_first(MPI_COMM_SELF, &layer.self));
    call_at_finalize(after_instance_closes);
    open_world(&asked);
    call_at_finalize(before_instance_closes);
    layer.layout = internal_facts(layer.world).layout;
    layer.directory = internal_facts(layer.world).directory;

    int level = MPI_THREAD_SINGLE;
    PMPI_Query_thread(&level);
    layer.has_threads = level == MPI_THREAD_MULTIPLE;
    const bool is_oversubscribed = internal_facts(layer.world).is_oversubscribed;
    layer.yields = is_oversubscribed && !mpi_library_yields();
    /* A poll that gives up the core may take a time slice. */
    layer.quick_polls = is_oversubscribed || mpi_library_yields() ? 1 : 256;
    agree_on_gpus(&asked);
    layer_end_job_on(new_comms_start());
    datatypes_start();
    type_layouts_start();
    comms_start();
    activities_start();
    layer.profile = internal_profile(layer.world);
    layer.takes_slow_way = layer.has_threads || layer.profile;
    layer.sees_messages = watcher_start() || layer.has_driver || layer.profile;
    layer.has_progress_hook = layer.sees_messages && progress_hook_start();
    if (layer.profile)
        profile_start(layer.profile, clock_ticks());
    layer.is_running = true;
    return MPI_SUCCESS;
}

void layer_drive_mpi(void)
{
    int found = 0;
    PMPI_Iprobe(0, 0, layer.self, &found, MPI_STATUS_IGNORE);
}

/* ---- Errors ---- */

int layer_error_class(int code)
{
    int class = MPI_SUCCESS;
    if (code != MPI_SUCCESS)
        PMPI_Error_class(code, &class);
    return class;
}

int layer_raise(MPI_Comm comm, int code)
{
    if (code != MPI_SUCCESS)
        PMPI_Comm_call_errhandler(comm, code);
    return code;
}

int layer_fail(MPI_Comm comm, cohort_status status)
{
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    PMPI_Comm_get_errhandler(comm, &handler);
    /* cohort's way to end the job prints one report per node, and is bounded. */
    if (handler == MPI_ERRORS_ARE_FATAL)
        internal_end_job(layer.world, status);
    PMPI_Errhandler_free(&handler);
    log_at(LOG_ERROR, LOG_ERROR, "%s", error_text());
    return layer_raise(comm, status == COHORT_ERR_MEMORY ? MPI_ERR_NO_MEM : MPI_ERR_OTHER);
}

void layer_end_job_on(cohort_status status)
{
    if (status != COHORT_OK)
        internal_end_job(layer.world, status);
}

void *layer_allocate(size_t count, size_t size)
{
    void *data = allocate(count, size);
    if (!data)
        internal_end_job(layer.world, COHORT_ERR_MEMORY);
    return data;
}
