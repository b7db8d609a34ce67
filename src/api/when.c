#include "core/failure.h"
#include "dispatch/requests.h"
#include "dispatch/wait_stream.h"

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

static ALWAYS_INLINE void note_site(cohort_request *const *requests, int count, const void *site)
{
    for (int i = 0; requests && i < count; i++)
        if (requests[i])
            group_note_site(requests[i]->plan.group, site);
}

cohort_status cohort_wait(cohort_request **request)
{
    note_site(request, 1, CALL_SITE());
    if (!request)
        return refuse_null("wait", "request");
    bool done = false;
    return request_poll(request, true, &done);
}

cohort_status cohort_test(cohort_request **request, int *done)
{
    note_site(request, 1, CALL_SITE());
    if (!request || !done)
        return refuse_null("test", request ? "done" : "request");
    bool is_done = false;
    const cohort_status status = request_poll(request, false, &is_done);
    *done = is_done;
    return status;
}

cohort_status cohort_wait_all(cohort_request **requests, int count)
{
    note_site(requests, count, CALL_SITE());
    return requests_wait_all(requests, count);
}

cohort_status cohort_wait_any(cohort_request **requests, int count, int *index)
{
    note_site(requests, count, CALL_SITE());
    return index ? requests_wait_any(requests, count, index) : refuse_null("wait_any", "index");
}

cohort_status cohort_wait_stream(void *cuda_stream, cohort_group *group)
{
    group_note_site(group, CALL_SITE());
    return wait_stream(group, cuda_stream);
}
