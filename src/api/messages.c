#include "dispatch/run.h"

static ALWAYS_INLINE cohort_status run(enum call_kind kind, struct messages messages,
                                       cohort_type type, cohort_group *group, cohort_when when)
{
    struct call call = {.kind = kind, .type = type, .messages = &messages, .when = when_copy(when)};
    return dispatch(group, &call, NULL);
}

cohort_status cohort_exchange(const cohort_outgoing *sends, int send_count,
                              const cohort_incoming *recvs, int recv_count, cohort_type type,
                              cohort_group *group, cohort_when when)
{
    group_note_site(group, CALL_SITE());
    return run(CALL_EXCHANGE, (struct messages){sends, recvs, {send_count, recv_count}}, type,
               group, when);
}

cohort_status cohort_send(const void *data, size_t count, cohort_type type, int peer,
                          cohort_group *group, cohort_when when)
{
    group_note_site(group, CALL_SITE());
    const cohort_outgoing message = {.data = data, .count = count, .peer = peer};
    return run(CALL_SEND, (struct messages){.sends = &message, .counts[SEND] = 1}, type, group,
               when);
}

cohort_status cohort_recv(void *data, size_t count, cohort_type type, int peer, cohort_group *group,
                          cohort_when when)
{
    group_note_site(group, CALL_SITE());
    const cohort_incoming message = {.data = data, .count = count, .peer = peer};
    return run(CALL_RECV, (struct messages){.recvs = &message, .counts[RECV] = 1}, type, group,
               when);
}
