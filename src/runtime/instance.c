#include "runtime/instance.h"

#include "base/log.h"
#include "base/own_comm.h"
#include "place/launcher.h"
#include "runtime/bracket.h"
#include "runtime/fatal.h"
#include "runtime/members.h"
#include "runtime/subgroups.h"

#include <string.h>
#include <unistd.h>

static struct {
    pthread_mutex_t lock;
    struct instance *instances;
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
    MPI_Finalized(&finalized);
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

/* MPI_Finalize deletes the attributes of MPI_COMM_SELF first, while MPI still works. */
static int on_mpi_finalize(MPI_Comm comm, int key, void *instance, void *unused)
{
    (void)comm, (void)key, (void)unused;
    close_groups(instance);
    return MPI_SUCCESS;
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
    const cohort_status status = close_groups(instance);
    const bool has_mpi = !mpi_is_finalized();
    if (has_mpi) {
        MPI_Comm_delete_attr(MPI_COMM_SELF, instance->finalize_key);
        MPI_Comm_free_keyval(&instance->finalize_key);
    }
    if (unlist(instance)) {
        bracket_enter(world, label_make(CALL_FINALIZE, 0), 0);
        device_free_closed();
        if (has_mpi && process.started_mpi)
            MPI_Finalize();
    }
    destroy(instance);
    return status;
}

__attribute__((destructor)) static void name_early_exit(void)
{
    const cohort_group *world = process.instances ? process.instances->world : NULL;
    /* A forked child is no rank. */
    if (world && member_of(world, world->layout.rank)->pid == getpid())
        fatal_note_exit(world);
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
    MPI_Initialized(&initialized);
    if (initialized)
        return COHORT_OK;
    if (settings->launch_check)
        launcher_warn_before_mpi(settings->log);
    placement_before_mpi(settings);
    int level = 0;
    TRY_MPI(MPI_Init_thread, NULL, NULL, MPI_THREAD_FUNNELED, &level);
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
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    return settings->launch_check ? launcher_check(world_size) : COHORT_OK;
}

/* Only for the report on a rank that does not come, so a failure here does not matter. */
static void note_invitation(struct instance *instance, MPI_Comm comm)
{
    int size = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    struct invitation *invitation =
        comm == MPI_COMM_WORLD ? NULL : malloc(sizeof *invitation + 2 * (size_t)size * sizeof size);
    if (!invitation)
        return;
    invitation->job_size = size;
    int *all = invitation->ranks + size;
    for (int rank = 0; rank < size; rank++)
        all[rank] = rank;
    MPI_Group job = MPI_GROUP_NULL;
    MPI_Group invited = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &job);
    MPI_Comm_group(comm, &invited);
    MPI_Group_translate_ranks(job, size, all, invited, invitation->ranks);
    MPI_Group_free(&job);
    MPI_Group_free(&invited);
    instance->invitation = invitation;
}

/* `status` is this rank's verdict on its arguments. `*rank` is set once the ranks fail together. */
static cohort_status join(cohort_group *world, struct given_comm given, cohort_status status,
                          int *rank)
{
    char verdict[ERROR_CAPACITY];
    memcpy(verdict, error_text(), sizeof verdict);
    const struct settings *settings = &world->settings;
    TRY(start_mpi(settings));
    MPI_Comm comm = given.is_fortran ? MPI_Comm_f2c(given.fortran) : given.c;
    if (!comm)
        return FAIL(COHORT_ERR_ARGUMENT, "comm is not a communicator");
    TRY(check_launch(comm, settings));

    note_invitation(world->instance, comm);
    TRY_MPI(MPI_Comm_dup, comm, &world->control);
    own_comm_mark(world->control);
    world->instance->all_have_come = true;
    world->is_open = true;
    MPI_Comm_set_errhandler(world->control, MPI_ERRORS_RETURN);
    MPI_Comm_rank(comm, rank);
    if (*rank == 0)
        settings_warn_of_unknown_variables(settings);
    error_set("%s", verdict);
    TRY(error_agree(status, world->control));
    TRY(members_gather(world->instance, settings, world->control));
    TRY(group_open(world, world->control, comm, *rank));

    struct instance *instance = world->instance;
    TRY_MPI(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, on_mpi_finalize, &instance->finalize_key,
            NULL);
    return CALL_MPI(MPI_Comm_set_attr, MPI_COMM_SELF, instance->finalize_key, instance);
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
    if (instance) {
        watch_enter(&instance->world->watch, label_make(CALL_INIT, 0), 0);
        watchdog_show_joining(true);
        status = join(instance->world, comm, status, &rank);
        watchdog_show_joining(false);
        watch_leave(&instance->world->watch);
    } else {
        status = fail_for_memory(sizeof *instance);
    }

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
    pthread_mutex_lock(&process.lock);
    instance->next = process.instances;
    process.instances = instance;
    pthread_mutex_unlock(&process.lock);
    *world = instance->world;
    members_summarise(*world);
    return COHORT_OK;
}
