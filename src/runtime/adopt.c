#include "runtime/adopt.h"

#include "base/own_comm.h"
#include "runtime/staging.h"

#include <string.h>

/* Not MPI_Comm_dup, which would run the program's attribute callbacks. Nor may a failure reach the
 * program's error handler. */
static cohort_status copy_comm(MPI_Comm comm, MPI_Comm *copy)
{
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    TRY_MPI(MPI_Comm_get_errhandler, comm, &handler);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    const cohort_status status = CALL_MPI(MPI_Comm_split, comm, 0, 0, copy);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
    if (status == COHORT_OK)
        own_comm_mark(*copy);
    return status;
}

static void list_by_key(cohort_group *group)
{
    struct instance *instance = group->instance;
    pthread_mutex_lock(&instance->lock);
    cohort_group **link = &instance->newest;
    while (*link && (*link)->adoption_key > group->adoption_key)
        link = &(*link)->older;
    group->older = *link;
    *link = group;
    pthread_mutex_unlock(&instance->lock);
}

cohort_status adopt_comm(struct instance *instance, MPI_Comm comm, uint64_t key,
                         cohort_group **group)
{
    MPI_Comm control = MPI_COMM_NULL;
    TRY(copy_comm(comm, &control));
    struct settings settings = instance->world->settings;
    settings.memory = MEMORY_HOST;
    cohort_group *made = group_create(instance, &settings);
    cohort_status status = error_agree(made ? COHORT_OK : COHORT_ERR_MEMORY, control);
    if (made && status == COHORT_OK)
        status = group_open(made, control, control, instance->world->layout.rank);
    else
        MPI_Comm_free(&control);

    if (made && status == COHORT_OK) {
        made->adoption_key = key;
        list_by_key(made);
        *group = made;
    } else if (made) {
        group_destroy(made);
    }
    return status;
}

cohort_status adopt_expect_gpus(cohort_group *group)
{
    TRY(error_agree(staging_open(group, -1), group->control));
    group->settings.memory = MEMORY_ANY;
    group->has_gpus = true;
    group->awaits_nccl = group->settings.backend != BACKEND_MPI;
    return COHORT_OK;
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
