/* Plans, starts and ends a halo's calls, on either kind of memory. */
#include "dispatch/halo/run.h"

#include "dispatch/planner.h"

/* ---- Planning ---- */

static cohort_status validate_fields(const struct call *call, size_t *bytes)
{
    const cohort_halo *halo = call->fields->halo;
    void *const *fields = call->fields->data;
    const int count = (int)call->count;
    TRY(validate_message_count("field", fields, count));
    if (overflows(halo->moved_points * halo->point_bytes, call->count, bytes))
        return REFUSE("field_count is %d, which overflows the address space", count);
    const size_t field_bytes = halo->pattern.field_points * halo->point_bytes;
    const bool is_used = halo->moved_points || halo->pattern.self.own.count;
    for (int i = 0; i < count && is_used; i++) {
        if (!fields[i])
            return REFUSE("fields[%d] is NULL", i);
        for (int j = 0; j < i && count <= MAX_COMPARED; j++)
            if (blocks_overlap((struct block){fields[i], field_bytes},
                               (struct block){fields[j], field_bytes}))
                return REFUSE("fields[%d] (%p) overlaps fields[%d] (%p); each has %zu bytes", i,
                              fields[i], j, fields[j], field_bytes);
    }
    return COHORT_OK;
}

static cohort_status validate_op(const struct call *call)
{
    if (!op_suits(call->op, call->type))
        return explain_op(call->op, call->type);
    if (call->op == COHORT_SUM || call->op == COHORT_MIN || call->op == COHORT_MAX)
        return COHORT_OK;
    return REFUSE("op is COHORT_%s, but a halo takes COHORT_SUM, COHORT_MIN or COHORT_MAX",
                  op_name(call->op));
}

static cohort_status locate_fields(struct plan *plan)
{
    static const char *const names[] = {[IN_HOST] = "host", [IN_DEVICE] = "device"};
    void *const *fields = plan->call->fields->data;
    if (plan->when == WHEN_ON_STREAM)
        TRY(plan_select_gpu(plan));
    for (int i = 0; i < (int)plan->call->count; i++) {
        enum memory_kind kind = 0;
        if (!fields[i])
            continue;
        TRY(locate_buffer(plan, SEND, fields[i], &kind));
        if (plan->kinds[SEND] && kind != plan->kinds[SEND])
            return REFUSE("fields[%d] (%p) is %s memory, but those before it are %s memory", i,
                          fields[i], names[kind], names[plan->kinds[SEND]]);
        plan->kinds[SEND] = plan->kinds[RECV] = kind;
    }
    return plan->kinds[SEND] ? COHORT_OK : plan_check_gpus(plan);
}

cohort_status halo_plan(struct plan *plan)
{
    const struct call *call = plan->call;
    TRY(validate_fields(call, &plan->bytes));
    if (plan->shape->reduces)
        TRY(validate_op(call));
    plan->method = METHOD_HALO;
    plan->route = call->fields->halo->route;
    if (plan->when == WHEN_ON_STREAM || plan->group->device.are_open)
        TRY(locate_fields(plan));
    return plan_has_device_memory(plan) ? halo_plan_on_device(plan) : COHORT_OK;
}

/* ---- Messages ---- */

cohort_status halo_list_transfers(struct halo_run *run, size_t header_bytes, size_t *bytes)
{
    const struct pattern *pattern = &run->halo->pattern;
    const size_t each_point = run->halo->point_bytes * (size_t)run->header.field_count;
    run->transfers.count = 0;
    *bytes = 0;
    for (enum side side = SEND; side <= RECV; side++) {
        for (int i = 0; i < pattern->neighbour_count; i++) {
            const struct neighbour *neighbour = &pattern->neighbours[i];
            const size_t points =
                halo_points(neighbour, (enum call_kind)run->header.kind, side)->count;
            const size_t length = points ? header_bytes + points * each_point : 0;
            if (length)
                TRY(transfers_add(&run->transfers,
                                  (struct transfer){NULL, length, neighbour->rank, 0, side, i}));
            *bytes += length;
        }
    }
    return COHORT_OK;
}

static void describe_header(struct text *text, int rank, const struct halo_header *header)
{
    if (header->kind != CALL_HALO_UPDATE &&
        (header->kind != CALL_HALO_REDUCE || !op_is_known((cohort_op)header->op))) {
        text_add(text, "rank %d made another call", rank);
        return;
    }
    text_add(text, "rank %d passed %d field%s of halo %d to cohort_%s", rank, header->field_count,
             header->field_count == 1 ? "" : "s", header->halo, call_shapes[header->kind].name);
    if (header->kind == CALL_HALO_REDUCE)
        text_add(text, " with COHORT_%s", op_name((cohort_op)header->op));
}

cohort_status halo_check_header(const struct halo_run *run, int peer, const char *message,
                                bool is_whole)
{
    struct halo_header theirs;
    memcpy(&theirs, message, sizeof theirs);
    const bool is_same = memcmp(&theirs, &run->header, sizeof theirs) == 0;
    if (is_same && is_whole)
        return COHORT_OK;
    if (theirs.halo == run->header.halo &&
        theirs.memory == (run->header.memory ^ (IN_HOST | IN_DEVICE)))
        return halo_explain_memory(run, peer);
    /* MPI need not deliver any of a message that is too long. */
    if (is_same)
        theirs.kind = CALL_NONE;
    char buffer[256];
    struct text text = TEXT_OVER(buffer);
    describe_header(&text, run->halo->group->layout.rank, &run->header);
    text_add(&text, ", but ");
    describe_header(&text, peer, &theirs);
    return FAIL(COHORT_ERR_MISMATCH, "%s", buffer);
}

/* ---- Running ---- */

static struct halo_run *find_idle_run(cohort_halo *halo)
{
    struct halo_run *run = halo->runs;
    while (run && run->is_busy)
        run = run->next;
    if (!run && (run = allocate(1, sizeof *run))) {
        *run = (struct halo_run){.halo = halo, .next = halo->runs};
        halo->runs = run;
    }
    return run;
}

struct halo_run *halo_take_run(const struct plan *plan)
{
    const struct call *call = plan->call;
    struct halo_run *run = find_idle_run(call->fields->halo);
    if (!run || buffer_reserve(&run->fields, call->count * sizeof(void *)) != COHORT_OK)
        return NULL;
    for (size_t i = 0; i < call->count; i++)
        ((void **)run->fields.data)[i] = call->fields->data[i];
    run->header = (struct halo_header){(int16_t)call->kind,
                                       plan_has_device_memory(plan) ? IN_DEVICE : IN_HOST,
                                       (int32_t)call->op, call->root, (int)call->count};
    run->is_busy = true;
    return run;
}

cohort_status halo_start(struct plan *plan)
{
    struct halo_run *run = plan->halo_run = halo_take_run(plan);
    if (!run)
        return COHORT_ERR_MEMORY;
    if (plan->group->device.nccl)
        TRY(halo_compare_memory(run, plan));
    return run->header.memory == IN_DEVICE ? halo_start_on_device(run, plan)
                                           : halo_start_on_host(run, plan);
}

static cohort_status poll(struct plan *plan, bool waits, bool *done)
{
    struct halo_run *run = plan->halo_run;
    struct host *host = &plan->group->host;
    *done = true;
    TRY(run->header.memory == IN_DEVICE ? halo_poll_on_device(run, plan, waits, done)
        : waits                         ? host_exchange_wait(&run->exchange, host)
                                        : host_exchange_test(&run->exchange, host, done));
    run->is_busy = !*done;
    return COHORT_OK;
}

cohort_status halo_test(struct plan *plan, bool *done)
{
    return poll(plan, false, done);
}

cohort_status halo_wait(struct plan *plan)
{
    bool done = false;
    return poll(plan, true, &done);
}
