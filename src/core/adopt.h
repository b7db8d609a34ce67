/* Groups for the drop-in layer, where the program makes the communicators and picks the GPUs,
 * whenever it likes. Their instance starts with gpus=none and memory=host. */
#ifndef CORE_ADOPT_H
#define CORE_ADOPT_H

#include "core/group.h"

/* Collective over `comm`, whose ranks all belong to the instance. */
cohort_status adopt_comm(struct instance *instance, MPI_Comm comm, const char *name,
                         struct comm_source source, cohort_group **group);

/* For a group that passes to another communicator. */
void adopt_rename(cohort_group *group, const char *name);

/* Collective. From now on the ranks agree on the kind of memory in each call, and start NCCL when
 * they first all pass device memory. It does not touch CUDA. */
cohort_status adopt_expect_gpus(cohort_group *group);

/* Collective, ahead of a call that the group may run: `*forwards` is set if some rank `wishes` to
 * leave it to MPI and none `objects`. The ranks' calls are compared first. */
cohort_status adopt_vote(cohort_group *group, const struct call *call, bool wishes, bool objects,
                         bool *forwards);

/* Around a call that goes to MPI, so that peers that route theirs see a mismatch. One that MPI has
 * refused does not count, since the program may try again. */
cohort_status adopt_begin_forwarding(cohort_group *group, enum call_kind kind);
void adopt_end_forwarding(cohort_group *group, enum call_kind kind, bool counts);

/* Local, before this rank's first call with device memory. */
cohort_status adopt_gpu(cohort_group *group, int ordinal);

/* Collective, with every rank's GPU current. One thread of a process calls it at a time. */
cohort_status adopt_start_nccl(cohort_group *group);

#endif
