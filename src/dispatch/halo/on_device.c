#include "dispatch/halo/run.h"

cohort_status halo_device_open(cohort_halo *halo)
{
    (void)halo;
    return COHORT_OK;
}

void halo_device_close(cohort_halo *halo)
{
    (void)halo;
}

cohort_status halo_plan_on_device(struct plan *plan)
{
    (void)plan;
    return FAIL(COHORT_ERR_UNSUPPORTED, "halos take host memory");
}

cohort_status halo_start_on_device(struct halo_run *run, struct plan *plan)
{
    (void)run;
    return halo_plan_on_device(plan);
}

cohort_status halo_poll_on_device(struct halo_run *run, struct plan *plan, bool waits, bool *done)
{
    (void)run, (void)waits, (void)done;
    return halo_plan_on_device(plan);
}
