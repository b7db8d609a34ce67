/* The inventory of a build without CUDA. */
#include "device/gpus.h"

#include "base/error.h"

cohort_status gpus_visible(struct gpu_list *gpus)
{
    gpus->count = 0;
    return COHORT_OK;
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
