#include "core/instance.h"

#include "base/log.h"
#include "core/bracket.h"
#include "core/comm_topology.h"
#include "core/peers.h"
#include "core/subgroups.h"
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

/* Every group hears of it before this rank waits in any, so a peer that still communicates in one
 * of them learns who has left. */
static cohort_status close_groups(struct instance *instance)
{
    cohort_status status = COHORT_OK;
    for (cohort_group *group = instance->newest; group; group = group->older)
        keep_first(&status, group_say_farewell(group));
    keep_first(&status, group_say_farewell(instance->world));
    for (cohort_group *group = instance->newest; group; group = group->older)
        keep_first(&status, group_depart(group));
    keep_first(&status, group_depart(instance->world));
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

/* MPI_Finalize has no way to return it, and the program may never call cohort_finalize. */
static void report_late_failure(struct instance *instance, cohort_status status)
{
    if (instance->is_drop_in)
        fatal_end(instance, status, error_text());
    if (recorder_claim(&instance->world->recorder, CLAIM_LATE_FAILURE, 1, 1))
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
    const cohort_status status = close_groups(instance);
    if (status != COHORT_OK)
        report_late_failure(instance, status);
    for (cohort_group *group = instance->newest; group; group = group->older)
        watchdog_remove(group);
    watchdog_remove(instance->world);
    return MPI_SUCCESS;
}

/* The attribute stays after cohort_finalize. That may be called from another attribute's callback,
 * and Open MPI breaks if its list changes while it is deleting them. */
static cohort_status hook_mpi_finalize(struct instance *instance)
{
    int key = MPI_KEYVAL_INVALID;
    TRY_MPI(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, on_mpi_finalize, &key, NULL);
    instance->finalize_key = key;
    const cohort_status status = CALL_MPI(MPI_Comm_set_attr, MPI_COMM_SELF, key, NULL);
    PMPI_Comm_free_keyval(&key);
    return status;
}

static void destroy(struct instance *instance)
{
    while (instance->newest) {
        cohort_group *group = instance->newest;
        instance->newest = group->older;
        group_destroy(group);
    }
    if (instance->world)
        group_destroy(instance->world);
    pthread_mutex_destroy(&instance->lock);
    free(instance->late_report);
    free(instance->invitation);
    free(instance->members);
    free(instance->stats);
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
        bracket_enter(world, label_make(CALL_FINALIZE, 0), 0);
        device_free_closed();
        if (process.started_mpi && !mpi_is_finalized())
            MPI_Finalize();
    }
    destroy(instance);
    return status;
}

/* NULL in a forked child, which is no rank. */
static const cohort_group *exiting_world(void)
{
    const cohort_group *world = process.instances ? process.instances->world : NULL;
    return world && member_of(world, world->layout.rank)->pid == getpid() ? world : NULL;
}

static void name_early_exit(int status, void *unused)
{
    (void)unused;
    if (exiting_world())
        fatal_note_exit(exiting_world(), status);
}

/* A handler that is registered now runs after all other destructors, one of which may finalize. */
__attribute__((destructor)) static void check_exit_last(void)
{
    if (exiting_world() && exiting_world()->is_open)
        on_exit(name_early_exit, NULL);
}

/* ---- Starting ---- */

/* Open MPI's handles are pointers and MPICH's are integers, so any other call would crash. */
cohort_status instance_check_mpi_family(void)
{
#ifdef OPEN_MPI
    const bool built_with_open_mpi = true;
#else
    const bool built_with_open_mpi = false;
#endif
    enum { LONGEST_VERSION_OF_ANY_MPI = 8192 };
    char version[LONGEST_VERSION_OF_ANY_MPI + MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    /* Not PMPI_: this asks where the program's own calls go. */
    MPI_Get_library_version(version, &length);
    const bool is_other = built_with_open_mpi
                              ? strstr(version, "MPICH") || strstr(version, "Intel(R) MPI")
                              : strstr(version, "Open MPI") != NULL;
    if (is_other)
        return FAIL(COHORT_ERR_LAUNCH,
                    "cohort was built with %s, but the program runs on \"%.*s\"; build both with "
                    "the same MPI",
                    built_with_open_mpi ? "Open MPI" : "another MPI", (int)strcspn(version, ",\n"),
                    version);
    return COHORT_OK;
}

static cohort_status start_mpi(const struct settings *settings)
{
    TRY(instance_check_mpi_family());
    if (mpi_is_finalized())
        return FAIL(COHORT_ERR_MPI, "MPI has been finalized, and cannot start again; to make "
                                    "instances in turn, call MPI_Init yourself");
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

static cohort_status check_launch(MPI_Comm comm, const struct settings *settings)
{
    if (comm == MPI_COMM_NULL)
        return FAIL(COHORT_ERR_ARGUMENT, "comm is MPI_COMM_NULL");
    int is_inter = 0;
    TRY_MPI(MPI_Comm_test_inter, comm, &is_inter);
    if (is_inter)
        return FAIL(COHORT_ERR_ARGUMENT, "comm is an inter-communicator; merge it first");
    int world_size = 0;
    PMPI_Comm_size(MPI_COMM_WORLD, &world_size);
    return settings->launch_check ? launcher_check(world_size) : COHORT_OK;
}

/* Only for the report on a rank that does not come, so a failure here does not matter. */
static void note_invitation(struct instance *instance, MPI_Comm comm)
{
    int size = 0;
    PMPI_Comm_size(MPI_COMM_WORLD, &size);
    instance->job_size = size;
    int *invitation = comm == MPI_COMM_WORLD ? NULL : calloc(2 * (size_t)size, sizeof size);
    if (!invitation)
        return;
    int *all = invitation + size;
    for (int rank = 0; rank < size; rank++)
        all[rank] = rank;
    MPI_Group job = MPI_GROUP_NULL;
    MPI_Group invited = MPI_GROUP_NULL;
    PMPI_Comm_group(MPI_COMM_WORLD, &job);
    PMPI_Comm_group(comm, &invited);
    PMPI_Group_translate_ranks(job, size, all, invited, invitation);
    PMPI_Group_free(&job);
    PMPI_Group_free(&invited);
    instance->invitation = invitation;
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
    TRY(start_mpi(settings));
    MPI_Comm comm = given.is_fortran ? PMPI_Comm_f2c(given.fortran) : given.c;
    if (!comm)
        return FAIL(COHORT_ERR_ARGUMENT, "comm is not a communicator");
    TRY(check_launch(comm, settings));

    note_invitation(world->instance, comm);
    TRY(own_comm_first(comm, &world->control));
    world->is_open = true;
    PMPI_Comm_rank(comm, rank);
    if (*rank == 0)
        settings_warn_of_unknown_variables(settings);
    error_set("%s", verdict);
    TRY(error_agree(status, world->control));
    /* Not earlier: a rank without the drop-in layer may have been making its own communicator. */
    world->instance->all_have_come = true;
    group_use_settings(world);
    TRY(members_gather(world->instance, settings, world->control));
    TRY(group_open(world, world->control, (struct comm_source){world->control, TAG_NEW_COMM}, comm,
                   *rank));
    TRY(keep_topology(world, comm));
    return hook_mpi_finalize(world->instance);
}

static struct instance *create(const struct settings *settings)
{
    struct instance *instance = calloc(1, sizeof *instance);
    if (!instance)
        return NULL;
    pthread_mutex_init(&instance->lock, NULL);
    instance->stats = calloc(1, sizeof *instance->stats);
    if (instance->stats && (instance->world = group_create(instance, settings)))
        return instance;
    destroy(instance);
    return NULL;
}

static void enlist(struct instance *instance)
{
    pthread_mutex_lock(&process.lock);
    struct instance **link = &process.instances;
    while (*link && (*link)->world->key > instance->world->key)
        link = &(*link)->next;
    instance->next = *link;
    *link = instance;
    pthread_mutex_unlock(&process.lock);
}

/* All ranks have just left MPI_Init together, so one that is long in coming lacks the layer. */
static void expect_prompt_arrivals(cohort_group *world)
{
    static const double seconds = 10;
    if (world->watch.warn_after > seconds)
        world->watch.warn_after = seconds;
}

static cohort_status join_watched(struct instance *instance, struct given_comm comm,
                                  cohort_status status, int *rank)
{
    cohort_group *world = instance->world;
    instance->is_drop_in = comm.is_drop_in;
    if (comm.is_drop_in)
        expect_prompt_arrivals(world);
    const cohort_status started = watchdog_start();
    watch_enter(&world->watch, label_make(CALL_INIT, 0), 0);
    watchdog_show_joining(true);
    status = join(world, comm, started != COHORT_OK ? started : status, rank);
    watchdog_show_joining(false);
    watch_leave(&world->watch);
    return status;
}

cohort_status instance_start(struct given_comm comm, const char *text, cohort_group **world)
{
    struct settings settings;
    cohort_status status = settings_load(&settings, text);
    if (world)
        *world = NULL;
    else
        status = FAIL(COHORT_ERR_ARGUMENT, "world is NULL; pass the address of a handle");

    int rank = 0;
    struct instance *instance = create(&settings);
    status =
        instance ? join_watched(instance, comm, status, &rank) : fail_for_memory(sizeof *instance);

    if (status != COHORT_OK || !world) {
        error_set("cohort_init: %s", error_text());
        if (settings.errors == ERRORS_ABORT && rank == 0)
            fatal_end(NULL, status, error_text());
        if (settings.errors == ERRORS_ABORT)
            fatal_end_quietly(status);
        if (instance)
            destroy(instance);
        return status;
    }
    enlist(instance);
    *world = instance->world;
    members_summarise(*world);
    return COHORT_OK;
}
