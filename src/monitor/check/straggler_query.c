#include "core/group.h"
#include "monitor/check/cross_check.h"

/* For each rank of the sender's node, the latest call that it has made. */
struct roll_message {
    struct roll_message *older;
    uint64_t reached[];
};

cohort_status roll_call_open(struct roll_call *roll_call, size_t size)
{
    roll_call->reached = calloc(size, sizeof *roll_call->reached);
    return roll_call->reached ? COHORT_OK : fail_for_memory(size * sizeof *roll_call->reached);
}

void roll_call_free(struct roll_call *roll_call)
{
    while (roll_call->messages) {
        struct roll_message *message = roll_call->messages;
        roll_call->messages = message->older;
        free(message);
    }
    free((void *)roll_call->reached);
}

static cohort_status receive(cohort_group *group, int source)
{
    struct roll_call *roll_call = &group->roll_call;
    const struct layout *layout = &group->layout;
    const int node = layout->node_of[source];
    const int count = layout_node_size(layout, node);
    uint64_t *reached = calloc((size_t)count, sizeof *reached);
    if (!reached)
        return fail_for_memory((size_t)count * sizeof *reached);
    const cohort_status status = CALL_MPI(MPI_Recv, reached, count, MPI_UINT64_T, source,
                                          TAG_STRAGGLER_QUERY, group->control, MPI_STATUS_IGNORE);
    roll_call->received++;
    for (int local = 0; local < count; local++) {
        _Atomic uint64_t *known =
            &roll_call->reached[layout->by_node[layout->node_start[node] + local]];
        if (reached[local] > atomic_load_explicit(known, memory_order_relaxed))
            atomic_store_explicit(known, reached[local], memory_order_relaxed);
        if (reached[local] > roll_call->latest_heard)
            roll_call->latest_heard = reached[local];
    }
    free(reached);
    return status;
}

static cohort_status listen_to_others(cohort_group *group)
{
    for (;;) {
        int found = 0;
        MPI_Status status;
        TRY_MPI(MPI_Iprobe, MPI_ANY_SOURCE, TAG_STRAGGLER_QUERY, group->control, &found, &status);
        if (!found)
            return COHORT_OK;
        TRY(receive(group, status.MPI_SOURCE));
    }
}

static cohort_status speak(cohort_group *group)
{
    struct roll_call *roll_call = &group->roll_call;
    const struct layout *layout = &group->layout;
    const struct recorder *recorder = &group->recorder;

    /* The sum only grows, so one rank speaks for each change. */
    uint64_t sum = 0;
    for (int local = 0; local < recorder->size; local++)
        sum += recorder_published(recorder, local);
    if (!recorder_claim(recorder, CLAIM_STRAGGLER_QUERY, sum, sum))
        return COHORT_OK;

    const size_t bytes = sizeof(struct roll_message) + (size_t)layout->local_size * sizeof sum;
    struct roll_message *message = calloc(1, bytes);
    if (!message)
        return fail_for_memory(bytes);
    message->older = roll_call->messages;
    roll_call->messages = message;
    for (int local = 0; local < recorder->size; local++)
        message->reached[local + layout->local_rank - recorder->rank] =
            recorder_published(recorder, local);

    /* To every rank, since nobody knows which of them are listening. */
    roll_call->sent++;
    for (int rank = 0; rank < layout->size; rank++) {
        MPI_Request request = MPI_REQUEST_NULL;
        TRY_MPI(MPI_Isend, message->reached, layout->local_size, MPI_UINT64_T, rank,
                TAG_STRAGGLER_QUERY, group->control, &request);
        PMPI_Request_free(&request);
    }
    return COHORT_OK;
}

static bool is_needed(const cohort_group *group)
{
    return group->settings.check == CHECK_ALL && group->layout.node_count > 1;
}

cohort_status roll_call_poll(cohort_group *group)
{
    if (!is_needed(group))
        return COHORT_OK;
    TRY(listen_to_others(group));
    const uint64_t label = watch_label(&group->watch);
    const struct roll_call *roll_call = &group->roll_call;
    if (label_is_message(label) || label_sequence(label) <= atomic_load(&roll_call->reached_by_all))
        return COHORT_OK;
    const bool is_asked = roll_call->latest_heard >= label_sequence(label);
    return is_asked || atomic_load(&group->watch.is_overdue) ? speak(group) : COHORT_OK;
}

cohort_status roll_call_drain(cohort_group *group)
{
    if (!is_needed(group))
        return COHORT_OK;
    uint64_t total = 0;
    TRY_MPI(MPI_Allreduce, &group->roll_call.sent, &total, 1, MPI_UINT64_T, MPI_SUM,
            group->control);
    for (struct wait wait = {0}; group->roll_call.received < total;) {
        TRY(listen_to_others(group));
        TRY(waiter_pause(&group->waiter, &wait));
    }
    /* This rank's own messages are out of its hands only once all have received theirs. */
    return total ? CALL_MPI(MPI_Barrier, group->control) : COHORT_OK;
}
