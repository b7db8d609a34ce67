#include "core/instance.h"

#include "base/log.h"
#include "base/mpi_library.h"
#include "core/leave.h"
#include "launch/launcher.h"
#include "monitor/watchdog/fatal.h"

#include <string.h>
#include <unistd.h>

static struct {
    pthread_mutex_t lock;
    struct instance *instances; /* by their world's key, the highest first */
    bool started_mpi;
} process = {.lock = PTHREAD_MUTEX_INITIALIZER};

struct instance *instance_newest(void)
{
    pthread_mutex_lock(&process.lock);
    struct instance *newest = process.instances;
    pthread_mutex_unlock(&process.lock);
    return newest;
}

bool instance_any_returns_errors(void)
{
    pthread_mutex_lock(&process.lock);
    const bool any_alive = process.instances != NULL;
    bool returns = false;
    for (const struct instance *each = process.instances; each; each = each->next)
        returns = returns || each->world->settings.errors == ERRORS_RETURN;
    pthread_mutex_unlock(&process.lock);
    if (any_alive)
        return returns;

    char error[ERROR_CAPACITY];
    memcpy(error, error_text(), sizeof error);
    struct settings settings;
    settings_load(&settings, NULL);
    error_set("%s", error);
    return settings.errors == ERRORS_RETURN;
}

/* ---- Stopping ---- */

static bool mpi_is_finalized(void)
{
    int finalized = 0;
    PMPI_Finalized(&finalized);
    return finalized;
}

static void keep_first(cohort_status *first, cohort_status status)
{
    if (*first == COHORT_OK)
        *first = status;
}

/* This rank announces its leaving in every group before it waits in any. So a peer that still
 * communicates in one of them learns who has left. */
static cohort_status close_groups(struct instance *instance)
{
    cohort_status status = COHORT_OK;
    for (cohort_group *group = instance->newest; group; group = group->older) {
        group_note_site(group, instance->world->monitor.site);
        keep_first(&status, leave_begin(group));
    }
    keep_first(&status, leave_begin(instance->world));
    for (cohort_group *group = instance->newest; group; group = group->older)
        keep_first(&status, leave_finish(group));
    keep_first(&status, leave_finish(instance->world));
    return status;
}

/* The newest open instance, not the key's own, since threads may have set their attributes in
 * another order on each rank. NULL if the key's own has been finalized. */
static struct instance *next_to_close(int key)
{
    pthread_mutex_lock(&process.lock);
    struct instance *newest_open = NULL;
    bool is_live = false;
    for (struct instance *each = process.instances; each; each = each->next) {
        is_live = is_live || each->finalize_key == key;
        if (!newest_open && each->world->is_open)
            newest_open = each;
    }
    pthread_mutex_unlock(&process.lock);
    return is_live ? newest_open : NULL;
}

/* MPI_Finalize has no way to return the error, and the program may never call cohort_finalize. */
static void report_late_failure(struct instance *instance, cohort_status status)
{
    if (instance->monitor.client->ends_with_mpi)
        fatal_end(&instance->monitor, status, error_text());
    if (recorder_claim(&instance->world->monitor.recorder, CLAIM_LATE_FAILURE, 1, 1))
        log_at(LOG_ERROR, LOG_ERROR, "%s", error_text());
    instance->late_status = status;
    instance->late_report = strdup(error_text());
}

/* MPI_Finalize deletes the attributes of MPI_COMM_SELF first, while MPI still works. */
static int on_mpi_finalize(MPI_Comm comm, int key, void *value, void *unused)
{
    (void)comm, (void)value, (void)unused;
    struct instance *instance = next_to_close(key);
    if (!instance)
        return MPI_SUCCESS;
    instance->world->monitor.site = NULL;
    const cohort_status status = close_groups(instance);
    if (status != COHORT_OK)
        report_late_failure(instance, status);
    for (cohort_group *group = instance->newest; group; group = group->older)
        watchdog_remove(&group->monitor);
    watchdog_remove(&instance->world->monitor);
    return MPI_SUCCESS;
}

/* The attribute stays after cohort_finalize. That may be called from another attribute's callback,
 * and Open MPI breaks if its list changes while it is deleting them. */
cohort_status instance_hook_mpi_finalize(struct instance *instance)
{
    int key = MPI_KEYVAL_INVALID;
    TRY_MPI(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, on_mpi_finalize, &key, NULL);
    instance->finalize_key = key;
    const cohort_status status = CALL_MPI(MPI_Comm_set_attr, MPI_COMM_SELF, key, NULL);
    PMPI_Comm_free_keyval(&key);
    return status;
}

void instance_destroy(struct instance *instance)
{
    while (instance->newest) {
        cohort_group *group = instance->newest;
        instance->newest = group->older;
        group_destroy(group);
    }
    if (instance->world)
        group_destroy(instance->world);
    pthread_mutex_destroy(&instance->lock);
    profile_release(&instance->monitor.profile);
    free(instance->late_report);
    window_close(&instance->directory);
    free(instance);
}

/* True if it was the last. */
static bool unlist(const struct instance *instance)
{
    pthread_mutex_lock(&process.lock);
    struct instance **link = &process.instances;
    while (*link != instance)
        link = &(*link)->next;
    *link = instance->next;
    const bool was_last = !process.instances;
    pthread_mutex_unlock(&process.lock);
    return was_last;
}

cohort_status instance_stop(struct instance *instance)
{
    cohort_group *world = instance->world;
    const cohort_status status = instance->late_report
                                     ? FAIL(instance->late_status, "%s", instance->late_report)
                                     : close_groups(instance);
    if (unlist(instance)) {
        monitor_enter(&world->monitor, label_make(CALL_FINALIZE, 0), 0);
        device_free_closed();
        if (process.started_mpi && !mpi_is_finalized())
            MPI_Finalize();
    }
    instance_destroy(instance);
    return status;
}

/* NULL in a forked child, which is no rank. */
static const cohort_group *exiting_world(void)
{
    const cohort_group *world = process.instances ? process.instances->world : NULL;
    return world && identity_of(&world->monitor, world->layout.rank)->pid == getpid() ? world
                                                                                      : NULL;
}

static void name_early_exit(int status, void *unused)
{
    (void)unused;
    const cohort_group *world = exiting_world();
    if (world)
        fatal_note_exit(&world->monitor, world->is_open, status);
}

/* A handler that is registered now runs after all other destructors, one of which may finalize. */
__attribute__((destructor)) static void check_exit_last(void)
{
    if (exiting_world() && exiting_world()->is_open)
        on_exit(name_early_exit, NULL);
}

/* ---- Starting ---- */

cohort_status instance_start_mpi(const struct settings *settings)
{
    TRY(mpi_library_check());
    if (mpi_is_finalized())
        return FAIL(COHORT_ERR_MPI,
                    "MPI has been finalized, and cannot start again; a program that calls "
                    "cohort_init after cohort_finalize must call MPI_Init itself");
    int initialized = 0;
    PMPI_Initialized(&initialized);
    if (initialized)
        return COHORT_OK;
    if (settings->launch_check)
        launcher_warn_before_mpi(settings->log);
    placement_before_mpi(settings);
    int level = 0;
    /* This and MPI_Finalize are made for the program, so its profiler must see them. */
    TRY(status_of_mpi(MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level), "MPI_Init_thread"));
    process.started_mpi = true;
    return COHORT_OK;
}

struct instance *instance_create(const struct settings *settings, const struct client *client)
{
    struct instance *instance = allocate(1, sizeof *instance);
    if (!instance)
        return NULL;
    pthread_mutex_init(&instance->lock, NULL);
    instance->monitor.client = client;
    if ((instance->world = group_create(instance, settings)))
        return instance;
    instance_destroy(instance);
    return NULL;
}

void instance_enlist(struct instance *instance)
{
    pthread_mutex_lock(&process.lock);
    struct instance **link = &process.instances;
    while (*link && (*link)->world->key > instance->world->key)
        link = &(*link)->next;
    instance->next = *link;
    *link = instance;
    pthread_mutex_unlock(&process.lock);
}
