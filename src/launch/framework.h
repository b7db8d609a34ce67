/* The variables that PyTorch and its kin read, for cohort_export_env and cohort-run alike. */
#pragma once

#include "cohort.h"
#include "launch/network.h"

#define DEVICE_VARIABLE "ACCELERATE_TORCH_DEVICE"

/* Where rank 0 will listen: "" and 0 while unknown. */
struct master {
    char address[HOST_CAPACITY];
    int port;
    bool users_address, users_port;
};

/* A number that is not known is -1. */
struct framework_job {
    int rank, size, local_rank, local_size, node_rank;
    int device; /* CUDA ordinal, or -1 for the CPU */
    struct master master;
};

/* Checks and takes the user's address and port: the arguments, or where they are NULL MASTER_ADDR
 * and MASTER_PORT. What framework_export chose earlier, perhaps for other ranks, does not count. */
cohort_status framework_read_master(struct master *master, const char *address, const char *port,
                                    bool many_nodes);

/* For rank 0: warns if the user's address is another host's. */
void framework_doubt_master(const struct master *master, int log_threshold);

/* Sets the variables, and removes those whose value is not known, since they would be stale. */
cohort_status framework_export(const struct framework_job *job);
