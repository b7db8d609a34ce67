#include "base/refusal.h"
#include "core/failure.h"
#include "dispatch/senders.h"
#include "dispatch/validate.h"

#include <limits.h>

struct announcement {
    int peer, tag;
    size_t count;
    size_t index; /* in the sender's array */
};

static cohort_status announce(const cohort_outgoing *sends, int send_count, int size,
                              struct letters *letters)
{
    const struct refusal *refusal = refusal_in(sends, send_count);
    if (refusal)
        return FAIL(refusal->status, "%s", refusal->text);
    TRY(validate_message_count("send", sends, send_count));
    for (int i = 0; i < send_count; i++) {
        const struct announcement next = {sends[i].peer, sends[i].tag, sends[i].count, (size_t)i};
        if (next.peer == COHORT_NO_PEER)
            continue;
        if ((unsigned)next.peer >= (unsigned)size)
            return REFUSE("sends[%d].peer is %d, but the group has ranks 0 to %d", i, next.peer,
                          size - 1);
        if (next.count > PTRDIFF_MAX)
            return REFUSE("sends[%d].count is %zu, which overflows the address space", i,
                          next.count);
        if (next.count)
            TRY(letters_add(letters, &next));
    }
    return COHORT_OK;
}

static int by_peer_and_tag(const void *left, const void *right)
{
    const struct announcement *a = left, *b = right;
    return a->peer != b->peer ? COMPARE(a->peer, b->peer)
           : a->tag != b->tag ? COMPARE(a->tag, b->tag)
                              : COMPARE(a->index, b->index);
}

static cohort_status list_receives(struct letters *letters, struct buffer *found)
{
    if (letters->count > INT_MAX)
        return FAIL(COHORT_ERR_MEMORY,
                    "%zu messages are addressed to this rank, but recv_count can hold at most %d",
                    letters->count, INT_MAX);
    TRY(buffer_reserve(found, letters->count * sizeof(cohort_incoming)));
    letters_sort(letters, by_peer_and_tag);
    const struct announcement *items = letters->items.data;
    for (size_t i = 0; i < letters->count; i++)
        ((cohort_incoming *)found->data)[i] =
            (cohort_incoming){NULL, items[i].count, items[i].peer, items[i].tag};
    return COHORT_OK;
}

/* The exchange waits for all ranks anyway, so telling them of one rank's bad argument is free. */
static cohort_status find(const cohort_outgoing *sends, int send_count, cohort_incoming **recvs,
                          int *recv_count, cohort_group *group, struct letters *letters)
{
    if (!recvs || !recv_count)
        return senders_exchange(group, REFUSE("%s is NULL", recvs ? "recv_count" : "recvs"),
                                letters);
    TRY(senders_exchange(group, announce(sends, send_count, group->layout.size, letters), letters));
    const cohort_status status = list_receives(letters, &group->senders.found);
    if (status != COHORT_OK)
        return group_abandon(group, CALL_FIND_SENDERS, status);
    *recvs = group->senders.found.data;
    *recv_count = (int)letters->count;
    return COHORT_OK;
}

cohort_status cohort_find_senders(const cohort_outgoing *sends, int send_count,
                                  cohort_incoming **recvs, int *recv_count, cohort_group *group)
{
    group_note_site(group, CALL_SITE());
    const struct call call = {.kind = CALL_FIND_SENDERS};
    if (recvs)
        *recvs = NULL;
    if (recv_count)
        *recv_count = 0;
    if (!group_is_usable(group))
        return group_refuse(group, &call, group_explain_unusable(group));

    struct monitor *monitor = &group->monitor;
    monitor_start_clock(monitor);
    if (monitor->checks.is_due)
        TRY(group_begin_together(group, &call));
    else
        monitor_begin(monitor, false, record_make(&call, group->layout.size), 0);
    struct letters letters = LETTERS_OF(struct announcement);
    const cohort_status status = find(sends, send_count, recvs, recv_count, group, &letters);
    letters_free(&letters);
    if (status != COHORT_OK)
        return group_end_together(group, &call, status);
    monitor_leave(monitor);
    waiter_keep_mpi_moving(&group->waiter);
    if (monitor->is_timed)
        monitor_count_call(monitor, &call, group->last_route);
    return COHORT_OK;
}
