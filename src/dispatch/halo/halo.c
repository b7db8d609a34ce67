/* A halo's life. */
#include "dispatch/halo/run.h"

static void close_halo(struct attachment *attachment)
{
    cohort_halo *halo = (cohort_halo *)attachment;
    halo_device_close(halo);
    while (halo->runs) {
        struct halo_run *run = halo->runs;
        halo->runs = run->next;
        host_exchange_free(&run->exchange);
        /* After a failure MPI may still use it. */
        if (!run->is_busy)
            buffer_free(&run->packed);
        buffer_free(&run->spare);
        buffer_free(&run->fields);
        transfers_trim(&run->transfers, 0);
        free(run);
    }
}

static void destroy_halo(struct attachment *attachment)
{
    cohort_halo *halo = (cohort_halo *)attachment;
    pattern_free(&halo->pattern);
    free(halo);
}

static void count_points(cohort_halo *halo)
{
    const struct layout *layout = &halo->group->layout;
    bool has_near = false;
    for (int i = 0; i < halo->pattern.neighbour_count; i++) {
        const struct neighbour *neighbour = &halo->pattern.neighbours[i];
        halo->moved_points += neighbour->own.count + neighbour->ghosts.count;
        halo->longest_list =
            max_size(halo->longest_list, max_size(neighbour->own.count, neighbour->ghosts.count));
        has_near = has_near || layout->node_of[neighbour->rank] == layout->node;
    }
    halo->route = has_near && halo->group->host.uses_shm ? ROUTE_SHM : ROUTE_MPI;
}

cohort_status halo_create(cohort_group *group, struct pattern *pattern, size_t elements,
                          cohort_type type, cohort_halo **halo)
{
    const int number = ++group->attached;
    cohort_halo *made = allocate(1, sizeof *made);
    if (!made) {
        pattern_free(pattern);
        return COHORT_ERR_MEMORY;
    }
    *made = (cohort_halo){.attachment = {close_halo, destroy_halo},
                          .group = group,
                          .number = number,
                          .holders = 1,
                          .type = type,
                          .elements = elements,
                          .point_bytes = elements * type_size(type),
                          .pattern = *pattern};
    count_points(made);
    group_attach(group, &made->attachment);
    const cohort_status status = group->device.gpu >= 0 ? halo_device_open(made) : COHORT_OK;
    if (status == COHORT_OK)
        *halo = made;
    else
        halo_release(made);
    return status;
}

void halo_release(cohort_halo *halo)
{
    if (--halo->holders == 0)
        group_drop(halo->group, &halo->attachment);
}
