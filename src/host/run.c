#include "host/run.h"

cohort_status host_run(struct host *host, struct call call, enum route *route)
{
    struct host_plan plan;
    TRY(host_run_inline(host, &call, &plan));
    if (route)
        *route = plan.route;
    return COHORT_OK;
}

cohort_status host_start_posted(struct host *host, const struct call *call, struct host_plan *plan)
{
    const bool gets_result = call->count > 0;
    if (gets_result)
        plan->segment = (struct segment){plan->reduction.combine, 0, call->count};
    plan->post = (struct post){.send = call->send,
                               .recv = call->recv,
                               .bytes = call->count * type_size(call->type),
                               .segments = &plan->segment,
                               .segment_count = gets_result};
    return posts_start(&host->posts, &plan->post, host->shm.channel.signature);
}

/* ---- F16 and BF16 as F32. The wide buffer holds the result, and then the blocks to send. ---- */

static void narrow(const struct call *call, size_t first, size_t count, float *wide)
{
    reduction_finish(call->reduction, wide, count);
    if (call->reduction->inputs)
        kernel_narrow((char *)call->recv + first * sizeof(uint16_t), wide, count, call->type);
}

cohort_status host_start_widened(struct host *host, const struct call *call, struct host_plan *plan,
                                 struct pending *pending)
{
    enum { PIECE_ELEMENTS = 32 << 10 };
    const bool is_deferred = call->when.kind == WHEN_LATER;
    const size_t blocks = (size_t)call_block_count(call, SEND, 0, host->layout->size);
    ASSUME(blocks > 0);
    const size_t step = is_deferred ? call->count : max_size(PIECE_ELEMENTS / blocks, LINE_BYTES);
    for (size_t first = 0; first < call->count; first += step) {
        const size_t count = min_size(step, call->count - first);
        TRY(buffer_reserve(&pending->wide, (blocks + 1) * count * sizeof(float)));
        float *wide = pending->wide.data;
        for (size_t block = 0; block < blocks; block++)
            kernel_widen(wide + (block + 1) * count,
                         call_block(call, SEND, (int)block).data + first * sizeof(uint16_t), count,
                         call->type);
        struct call piece = call_on(call, wide + count, wide, count);
        piece.type = COHORT_F32;
        host_choose(plan, host, &piece);
        TRY(host_start_algorithm(host, &piece, plan, pending));
        if (!is_deferred)
            narrow(call, first, count, wide);
    }
    return COHORT_OK;
}

void host_finish_widened(const struct call *call, struct pending *pending)
{
    if (call->when.kind == WHEN_LATER && call->count)
        narrow(call, 0, call->count, pending->wide.data);
    buffer_trim(&pending->wide, MAX_KEPT_BYTES);
}
