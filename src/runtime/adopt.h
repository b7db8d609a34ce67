/* Groups for the drop-in layer, where the program makes the communicators and picks the GPUs,
 * whenever it likes. Their instance starts with gpus=none and memory=host. */
#ifndef RUNTIME_ADOPT_H
#define RUNTIME_ADOPT_H

#include "runtime/group.h"

/* Collective over `comm`, whose ranks all belong to the instance. Groups end in the order of `key`,
 * which is the same on all ranks, since threads may adopt in another order on each. */
cohort_status adopt_comm(struct instance *instance, MPI_Comm comm, uint64_t key,
                         cohort_group **group);

/* Collective. From now on the ranks agree on the kind of memory in each call, and start NCCL when
 * they first all pass device memory. It does not touch CUDA. */
cohort_status adopt_expect_gpus(cohort_group *group);

/* Local, before this rank's first call with device memory. */
cohort_status adopt_gpu(cohort_group *group, int ordinal);

/* Collective, with every rank's GPU current. One thread of a process calls it at a time. */
cohort_status adopt_start_nccl(cohort_group *group);

#endif
