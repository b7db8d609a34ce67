/* The embedded kernels, loaded into a GPU. Only the driver can do that alike in CUDA 12 and 13. */
#pragma once

#include "device/cuda/cudart.h"
#include "device/kernels/job.h"

struct module;

/* Once for each GPU, which must be current. It waits for every kernel there. */
cohort_status module_load(const struct module **module, int ordinal);

/* NULL if module_load is yet to do that. */
const struct module *module_find(int ordinal);
void module_unload_all(void);

cohort_status module_launch(const struct module *module, enum kernel kernel,
                            const struct kernel_job *job, cudaStream_t stream);

/* The number of the stream's capture, or 0 if it is in none. It needs a loaded module. */
cohort_status stream_capture_id(cudaStream_t stream, uint64_t *id);
