/* Device memory of a program that starts CUDA and picks its GPUs by itself. */
#pragma once

#include "cohort.h"

#include <stdbool.h>

enum { NO_GPU = -1 };

/* False without a driver. It does not start the driver, which would fix the meaning of
 * CUDA_VISIBLE_DEVICES before the program has had its say. */
bool pointers_find_driver(void);

/* The ordinal of the GPU that holds device or managed memory, or NO_GPU. It makes no context. */
int pointer_gpu(const void *data);

/* Loads the CUDA runtime, which the calls below and device.h need. */
cohort_status pointers_load_runtime(void);

/* Done on return. One end or both lie on `gpu`. */
cohort_status pointer_copy(void *to, const void *from, size_t bytes, int gpu);

cohort_status pointer_allocate(void **data, size_t bytes, int gpu);
void pointer_free(void *data, int gpu);
