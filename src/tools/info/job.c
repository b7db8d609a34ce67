/* The map of the running job. It starts cohort as a program would, and tries the routes. */
#include "tools/info/report.h"

#include "api/internal.h"
#include "base/error.h"
#include "device/nccl.h"
#include "device/pointers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct text add_version(struct report *report, const char *library)
{
    struct version *version = &report->versions[report->version_count++];
    version->library = library;
    return TEXT_OVER(version->text);
}

static void add_cuda_version(struct report *report, const char *library, int code)
{
    struct text text = add_version(report, library);
    if (code > 0)
        text_add(&text, "%d.%d", code / 1000, code % 1000 / 10);
}

static void add_versions(struct report *report, bool may_touch_cuda)
{
    struct text text = add_version(report, "cohort");
    text_add(&text, "%s", cohort_version());

    char mpi[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    MPI_Get_library_version(mpi, &length);
    for (char *tab = mpi; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    text = add_version(report, "MPI");
    text_add(&text, "%.*s", (int)strcspn(mpi, ",\n"), mpi);

    text = add_version(report, "hwloc");
    text_add(&text, HWLOC_VERSION);

    int runtime = 0;
    int driver = 0;
    int nccl = 0;
    if (may_touch_cuda) {
        gpus_versions(&runtime, &driver);
        nccl_load(&nccl);
    }
    add_cuda_version(report, "CUDA runtime", runtime);
    add_cuda_version(report, "CUDA driver", driver);
    text = add_version(report, "NCCL");
    if (nccl > 0)
        text_add(&text, "%d.%d.%d", nccl / 10000, nccl / 100 % 100, nccl % 100);
}

static cohort_status try_route(cohort_group *world, void *buffer, char *route, size_t capacity)
{
    TRY(cohort_allreduce(buffer, buffer, 1, COHORT_F64, COHORT_SUM, world, cohort_now()));
    snprintf(route, capacity, "%s", cohort_last_route(world));
    return COHORT_OK;
}

static cohort_status try_routes(cohort_group *world, struct row *row)
{
    const int memory = internal_facts(world).settings->memory;
    double on_host = 0;
    void *on_device = NULL;
    cohort_status status = COHORT_OK;
    if (row->device >= 0 && memory != MEMORY_HOST)
        status = pointer_allocate(&on_device, sizeof on_host, row->device);
    if (on_device)
        status = pointer_start_copy((struct pitched){on_device, 0},
                                    (struct pitched){(char *)&on_host, 0}, sizeof on_host, 1,
                                    row->device);
    status = error_agree(status, cohort_comm(world));
    if (status == COHORT_OK)
        status = try_route(world, on_device ? on_device : &on_host, row->route, sizeof row->route);
    /* A rank with a host buffer does not learn that its peers have staged theirs. */
    int any_on_device = on_device != NULL;
    if (status == COHORT_OK)
        status = CALL_MPI(MPI_Allreduce, MPI_IN_PLACE, &any_on_device, 1, MPI_INT, MPI_LOR,
                          cohort_comm(world));
    if (any_on_device && !on_device)
        snprintf(row->route, sizeof row->route, "%s", route_names[ROUTE_STAGED]);
    if (status == COHORT_OK && memory != MEMORY_DEVICE)
        status = try_route(world, &on_host, row->host_route, sizeof row->host_route);
    if (on_device)
        pointer_free(on_device, row->device);
    return status;
}

static void describe_rank(const cohort_group *world, struct row *row)
{
    *row = (struct row){.rank = cohort_rank(world),
                        .node_index = cohort_node_index(world),
                        .local_rank = cohort_local_rank(world),
                        .device = cohort_device(world),
                        .oversubscribed = internal_facts(world).is_oversubscribed};
    gethostname(row->node, sizeof row->node - 1);
    struct gpu_list gpus;
    if (row->device >= 0 && gpus_visible(&gpus) == COHORT_OK) {
        memcpy(row->gpu, gpus.at[row->device].bus_id, sizeof row->gpu);
        memcpy(row->gpu_id, gpus.at[row->device].id, sizeof row->gpu_id);
    }
    hwloc_topology_t topology = topology_of_this_node(row->device >= 0);
    hwloc_cpuset_t cpus = topology_binding(topology);
    row_locate(row, topology, cpus);
    hwloc_bitmap_free(cpus);
}

static cohort_status gather_rows(struct report *report, cohort_group *world)
{
    struct row row;
    describe_rank(world, &row);
    TRY(try_routes(world, &row));

    cohort_status status = COHORT_OK;
    report->size = cohort_size(world);
    if (row.rank == 0) {
        add_versions(report, internal_facts(world).settings->gpus.mode != GPUS_NONE);
        report->rows = calloc((size_t)report->size, sizeof row);
        if (!report->rows)
            status = FAIL(COHORT_ERR_MEMORY, "no memory for %d ranks", report->size);
    }
    TRY(error_agree(status, cohort_comm(world)));
    return CALL_MPI(MPI_Gather, &row, sizeof row, MPI_BYTE, report->rows, sizeof row, MPI_BYTE, 0,
                    cohort_comm(world));
}

cohort_status report_job(struct report *report)
{
    cohort_group *world = NULL;
    TRY(cohort_init(MPI_COMM_WORLD, NULL, &world));
    const cohort_status status = gather_rows(report, world);
    TRY(cohort_finalize(&world));
    return status;
}
