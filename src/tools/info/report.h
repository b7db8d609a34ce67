/* What cohort-info has found out about a job, real or planned. */
#pragma once

#include "device/gpus.h"
#include "place/topology.h"

/* What does not apply, or is unknown, is -1 or "". Rows travel between ranks as bytes. */
struct row {
    int rank, node_index, local_rank, device;
    char node[256];
    char cpus[1024], numa[128], gpu_numa[128];
    char gpu[BUS_ID_CAPACITY], gpu_id[GPU_ID_CAPACITY];
    char affinity[8]; /* "near", "partly" or "far" */
    char route[8], host_route[8];
    bool oversubscribed;
};

struct version {
    const char *library;
    char text[128]; /* "" if it is absent */
};

enum { VERSION_COUNT = 6, MAX_WARNINGS = 8, WARNING_CAPACITY = 512 };

struct report {
    struct row *rows; /* in rank order; NULL on all ranks of a job but the first */
    int size;
    struct version versions[VERSION_COUNT];
    int version_count;
    char warnings[MAX_WARNINGS][WARNING_CAPACITY];
    int warning_count;
};

/* Starts and ends cohort. Collective over MPI_COMM_WORLD. */
cohort_status report_job(struct report *report);

/* Plans one rank on each of the `size` CPU lists, on the machine recorded at `path`. */
cohort_status report_plan(struct report *report, const char *path, const char *const *lists,
                          int size);

/* Fills in where the rank lies, and where the GPU that the row names does. */
void row_locate(struct row *row, hwloc_topology_t topology, hwloc_const_cpuset_t cpus);

/* Adds the warnings that follow from the rows; that of shared GPUs only if `of_sharing`. */
void report_review(struct report *report, bool of_sharing);
