/* The same jobs on plain NCCL, which is loaded only when asked for. */
#pragma once

#include "collectives.h"
#include "tools/common/gpu.h"

#ifdef HAVE_CUDA
/* Collective; every rank must have a GPU. It starts NCCL only where cohort can use it. */
void plain_nccl_start(const struct gpu_runtime *runtime, cohort_group *world);
void plain_nccl_stop(void);

/* NULL where NCCL has no such call, or has not started. */
runner *runner_nccl(const struct job *job);
#else
#define plain_nccl_start(runtime, world) ((void)0)
#define plain_nccl_stop() ((void)0)
#define runner_nccl(job) NULL
#endif
