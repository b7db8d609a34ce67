/* The inventory of a build without CUDA. */
#include "device/gpus.h"

#include "base/error.h"

cohort_status gpus_visible(struct gpu_list *gpus)
{
    gpus->count = 0;
    return COHORT_OK;
}

void gpus_versions(int *runtime, int *driver)
{
    *runtime = *driver = 0;
}

int gpus_current(void)
{
    return 0;
}

bool gpus_in_use(int ordinal)
{
    (void)ordinal;
    return false;
}

cohort_status gpus_use(int ordinal)
{
    return FAIL(COHORT_ERR_UNSUPPORTED, "cannot use device %d: cohort was built without CUDA",
                ordinal);
}

void gpus_abandon_current(void)
{
}

cohort_status gpus_allocate(void **memory, size_t bytes)
{
    *memory = NULL;
    return FAIL(COHORT_ERR_UNSUPPORTED, "no GPU for %zu bytes: cohort was built without CUDA",
                bytes);
}

void gpus_free(void *memory)
{
    (void)memory;
}
