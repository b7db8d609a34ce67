#include "core/failure.h"
#include "dispatch/requests.h"

cohort_when cohort_now(void)
{
    return (cohort_when){WHEN_NOW, NULL};
}

cohort_when cohort_later(cohort_request **request)
{
    return (cohort_when){WHEN_LATER, (void *)request};
}

cohort_when cohort_on_stream(void *cuda_stream)
{
    return (cohort_when){WHEN_ON_STREAM, cuda_stream};
}

cohort_status cohort_wait(cohort_request **request)
{
    if (!request)
        return refuse_null("wait", "request");
    bool done = false;
    return request_poll(request, true, &done);
}

cohort_status cohort_test(cohort_request **request, int *done)
{
    if (!request || !done)
        return refuse_null("test", request ? "done" : "request");
    bool is_done = false;
    const cohort_status status = request_poll(request, false, &is_done);
    *done = is_done;
    return status;
}
