#include "core/adopt.h"

#include "core/bracket.h"
#include "staged/staging.h"

#include <stdio.h>
#include <string.h>

cohort_status adopt_comm(struct instance *instance, MPI_Comm comm, const char *name,
                         struct comm_source source, cohort_group **group)
{
    MPI_Comm control = MPI_COMM_NULL;
    TRY(own_comm_copy(source, comm, &control));
    struct settings settings = instance->world->settings;
    settings.memory = MEMORY_HOST;
    snprintf(settings.name, sizeof settings.name, "%s", name);
    cohort_group *made = group_create(instance, &settings);
    cohort_status status = error_agree(made ? COHORT_OK : COHORT_ERR_MEMORY, control);
    if (made && status == COHORT_OK)
        status = group_open(made, control, source, control, instance->world->layout.rank);
    else
        PMPI_Comm_free(&control);

    if (made && status == COHORT_OK) {
        group_enlist(made);
        *group = made;
    } else if (made) {
        group_destroy(made);
    }
    return status;
}

void adopt_rename(cohort_group *group, const char *name)
{
    watchdog_pause();
    snprintf(group->settings.name, sizeof group->settings.name, "%s", name);
    watchdog_resume();
    bracket_forget_presence(group);
}

cohort_status adopt_expect_gpus(cohort_group *group)
{
    TRY(error_agree(staging_open(group, -1), group->control));
    group->settings.memory = MEMORY_ANY;
    group->has_gpus = true;
    group->awaits_nccl = group->settings.backend != BACKEND_MPI;
    return COHORT_OK;
}

cohort_status adopt_vote(cohort_group *group, const struct call *call, bool wishes, bool objects,
                         bool *forwards)
{
    unsigned char votes[2] = {wishes, objects};
    const struct call tally = {.kind = CALL_ALLREDUCE,
                               .type = COHORT_U8,
                               .op = COHORT_BOR,
                               .send = votes,
                               .recv = votes,
                               .count = COUNT_OF(votes)};
    *forwards = false;
    if (group->broken)
        return COHORT_OK;
    const uint64_t signature = group->signature;
    enum route unused = ROUTE_NONE;
    cohort_status status = bracket_begin(group, call);
    if (status == COHORT_OK)
        status = host_run(&group->host, &tally, &unused);
    if (status != COHORT_OK)
        return bracket_abandon(group, call->kind, status);
    bracket_leave(group);
    *forwards = votes[0] && !votes[1];
    if (!*forwards) {
        /* The call itself will publish the very same record. */
        group->sequence--;
        group->signature = signature;
    }
    return COHORT_OK;
}

static struct call forwarded_call(enum call_kind kind)
{
    return (struct call){.kind = kind, .op = COHORT_SUM};
}

cohort_status adopt_begin_forwarding(cohort_group *group, enum call_kind kind)
{
    if (group->settings.check != CHECK_ALL) {
        recorder_show_forwarded(&group->recorder, label_make(kind, group->sequence + 1));
        return COHORT_OK;
    }
    const struct call call = forwarded_call(kind);
    TRY(bracket_begin_together(group, &call));
    return bracket_end_together(group, &call, COHORT_OK);
}

void adopt_end_forwarding(cohort_group *group, enum call_kind kind, bool counts)
{
    const struct call call = forwarded_call(kind);
    if (counts && group->settings.check != CHECK_ALL)
        bracket_publish(group, &call);
    recorder_show_forwarded(&group->recorder, 0);
}

cohort_status adopt_gpu(cohort_group *group, int ordinal)
{
    char *plain = group->staging;
    TRY(staging_open(group, ordinal));
    free(plain);
    return COHORT_OK;
}

struct choice {
    int device;
    char bus_id[BUS_ID_CAPACITY];
};

static cohort_status describe_choice(struct choice *choice)
{
    struct gpu_list gpus;
    TRY(gpus_visible(&gpus));
    choice->device = gpus_current();
    if (choice->device >= gpus.count)
        return FAIL(COHORT_ERR_DEVICE, "GPU %d is not among the first %d", choice->device,
                    gpus.count);
    memcpy(choice->bus_id, gpus.at[choice->device].bus_id, sizeof choice->bus_id);
    return COHORT_OK;
}

cohort_status adopt_start_nccl(cohort_group *group)
{
    const struct layout *layout = &group->layout;
    group->awaits_nccl = false;
    struct choice *choices = calloc((size_t)layout->size, sizeof *choices);
    cohort_status status = error_agree(choices ? describe_choice(&choices[layout->rank])
                                               : fail_for_memory((size_t)layout->size),
                                       group->control);
    if (status == COHORT_OK)
        status = CALL_MPI(MPI_Allgather, MPI_IN_PLACE, 0, MPI_BYTE, choices, sizeof *choices,
                          MPI_BYTE, group->control);
    for (int rank = 0; choices && status == COHORT_OK && rank < layout->size; rank++) {
        struct placement *at = &group->instance->members[group->world_ranks[rank]].placement;
        at->device = choices[rank].device;
        memcpy(at->bus_id, choices[rank].bus_id, sizeof at->bus_id);
    }
    free(choices);
    return status == COHORT_OK ? group_open_nccl(group) : status;
}
