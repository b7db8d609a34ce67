/* Frameworks take the device numbered LOCAL_RANK, so the rank's GPU has to be put there. */
#pragma once

#include "base/settings.h"
#include "launch/framework.h"
#include "tools/run/options.h"

struct gpu_wish {
    struct gpu_choice choice;
    const char *source;
    bool from_option;
    bool wraps_around; /* the program takes LOCAL_RANK modulo the number of GPUs */
};

/* From --gpus, or else from COHORT_GPUS. */
cohort_status gpu_read_wish(struct gpu_wish *wish, const struct options *options);

/* Sets `job->device`. `*visible` is the new CUDA_VISIBLE_DEVICES, which the caller frees, or NULL
 * to leave it as it is. */
cohort_status gpu_choose(const struct gpu_wish *wish, struct framework_job *job, char **visible);
