#include "core/failure.h"
#include "core/instance.h"
#include "monitor/report/report.h"
#include "monitor/watchdog/fatal.h"

#include <strings.h>

static const struct client program = {.group = "group",
                                      .finalize = "cohort_finalize",
                                      .inside_init = "inside cohort_init",
                                      .outside_init = "has not called cohort_init",
                                      .init_advice =
                                          "Every rank of the communicator must call cohort_init."};

cohort_status cohort_init(MPI_Comm comm, const char *settings, cohort_group **world)
{
    return instance_start((struct given_comm){.c = comm}, settings, &program, world);
}

cohort_status cohort_init_f(int comm, const char *settings, cohort_group **world)
{
    return instance_start((struct given_comm){.fortran = comm, .is_fortran = true}, settings,
                          &program, world);
}

cohort_status cohort_finalize(cohort_group **world)
{
    group_note_site(world ? *world : NULL, CALL_SITE());
    if (!world)
        return refuse_null("finalize", "world");
    if (!*world)
        return COHORT_OK;
    struct instance *instance = (*world)->instance;
    if (*world != instance->world)
        return group_fail(*world, "finalize",
                          FAIL(COHORT_ERR_ARGUMENT, "world is a sub-group; use cohort_group_free"));
    *world = NULL;
    return instance_stop(instance);
}

void cohort_abort(int code, const char *message, cohort_group *group)
{
    struct instance *instance = group ? group->instance : instance_newest();
    struct instance_monitor *shared = instance ? &instance->monitor : NULL;
    report_abort(group ? &group->monitor : shared ? shared->world : NULL, code, message);
    /* A process exits with the low byte alone, and an abort must never pass for success. */
    const int low_byte = (unsigned char)code;
    fatal_end_with(shared, COHORT_ERR_ARGUMENT, low_byte ? low_byte : EXIT_FAILURE, error_text());
}

cohort_status cohort_set(cohort_group *group, const char *settings)
{
    if (!group)
        return refuse_null("set", "group");
    struct settings changed = group->settings;
    const cohort_status status = settings_apply(&changed, settings, SCOPE_ANY_TIME);
    if (status != COHORT_OK)
        return group_fail(group, "set", status);
    /* Not the whole struct, whose other fields the watchdog reads. */
    group->settings.timeout = changed.timeout;
    group->settings.warn_after = changed.warn_after;
    group->settings.log = changed.log;
    monitor_use_settings(&group->monitor);
    return COHORT_OK;
}

cohort_status cohort_set_fatal_hook(cohort_group *world, cohort_fatal_hook *hook, void *context)
{
    if (!world)
        return refuse_null("set_fatal_hook", "world");
    fatal_set_hook(&world->instance->monitor, hook, context);
    return COHORT_OK;
}

int cohort_initialized(void)
{
    return instance_newest() != NULL;
}

int cohort_backend_available(const char *backend)
{
    if (!backend || strcasecmp(backend, "nccl") != 0)
        return backend && strcasecmp(backend, "mpi") == 0;
    struct gpu_list gpus;
    int version = 0;
    return gpus_visible(&gpus) == COHORT_OK && gpus.count > 0 && nccl_load(&version) == COHORT_OK;
}
