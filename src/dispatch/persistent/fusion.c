#include "dispatch/persistent/fusion.h"

/* Copying a longer one twice would cost more than the step that it saves. */
enum { MAX_FUSED_BYTES = 1 << 10 };

/* ---- Making ---- */

bool fusion_takes(const struct call *call)
{
    const size_t bytes = call->count * type_size(call->type);
    return call->kind == CALL_BARRIER ||
           ((call->kind == CALL_ALLREDUCE || call->kind == CALL_REDUCE) && bytes > 0 &&
            bytes <= MAX_FUSED_BYTES);
}

static bool is_widened(const struct call *call)
{
    return type_is_half(call->type) && call->op == COHORT_AVG;
}

static cohort_type packed_type(const struct call *call)
{
    return is_widened(call) ? COHORT_F32 : call->type;
}

/* The widest types come first, so that all are aligned. Barriers come last. */
static bool comes_before(const struct call *a, const struct call *b)
{
    const cohort_type first = packed_type(a), second = packed_type(b);
    if (type_size(first) != type_size(second))
        return type_size(first) > type_size(second);
    return first != second ? first < second : a->op < b->op;
}

static void add_piece(struct fusion *fusion, const struct call *call, char *packed, int rank)
{
    const cohort_type type = packed_type(call);
    struct call *fused = &fusion->calls[fusion->call_count];
    if (fusion->call_count && fused[-1].type == type && fused[-1].op == call->op) {
        fused[-1].count += call->count;
    } else {
        *fused = call_to_combine(packed, call->count, type, call->op);
        fusion->call_count++;
    }
    fusion->pieces[fusion->piece_count++] =
        (struct piece){call->send, call_block_count(call, RECV, rank, 1) ? call->recv : NULL,
                       packed, call->count * type_size(type), is_widened(call) ? call->type : 0};
}

/* One pass for each type and op that occurs keeps the order in which the calls were added. */
static void add_pieces(struct fusion *fusion, const struct call *const *calls, int count, int rank)
{
    char *packed = fusion->packed;
    for (const struct call *last = NULL;;) {
        const struct call *next = NULL;
        for (int i = 0; i < count; i++)
            if ((!last || comes_before(last, calls[i])) && (!next || comes_before(calls[i], next)))
                next = calls[i];
        if (!next || next->kind == CALL_BARRIER)
            return;
        for (int i = 0; i < count; i++) {
            if (packed_type(calls[i]) != packed_type(next) || calls[i]->op != next->op)
                continue;
            add_piece(fusion, calls[i], packed, rank);
            packed += fusion->pieces[fusion->piece_count - 1].bytes;
        }
        last = next;
    }
}

static void make_post(struct fusion *fusion, const struct host *host, size_t bytes)
{
    for (int i = 0; i < fusion->call_count; i++) {
        const struct call *call = &fusion->calls[i];
        fusion->segments[i] =
            (struct segment){host->kernels[call->type][call->op - COHORT_SUM],
                             (size_t)((char *)call->recv - fusion->packed), call->count};
        fusion->has_averages = fusion->has_averages || call->op == COHORT_AVG;
    }
    fusion->post = (struct post){.send = fusion->packed,
                                 .recv = fusion->packed,
                                 .bytes = bytes,
                                 .segments = fusion->segments,
                                 .segment_count = fusion->call_count};
}

cohort_status fusion_make(struct fusion *fusion, const struct host *host,
                          const struct call *const *calls, int count)
{
    if (count == 0)
        return COHORT_OK;
    size_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += calls[i]->count * type_size(packed_type(calls[i]));
    if (!(fusion->packed = allocate(max_size(bytes, 1), 1)) ||
        !(fusion->pieces = allocate((size_t)count, sizeof *fusion->pieces)) ||
        !(fusion->calls = allocate((size_t)count, sizeof *fusion->calls)) ||
        !(fusion->segments = allocate((size_t)count, sizeof *fusion->segments)))
        return COHORT_ERR_MEMORY;
    add_pieces(fusion, calls, count, host->layout->rank);
    fusion->is_posted = host_can_post(host, bytes ? CALL_ALLREDUCE : CALL_BARRIER, bytes);
    if (fusion->is_posted)
        make_post(fusion, host, bytes);
    /* An allreduce is a barrier too. */
    if (bytes == 0)
        fusion->calls[fusion->call_count++] = (struct call){.kind = CALL_BARRIER};
    return COHORT_OK;
}

void fusion_free(struct fusion *fusion)
{
    free(fusion->packed);
    free(fusion->pieces);
    free(fusion->calls);
    free(fusion->segments);
    *fusion = (struct fusion){0};
}

/* ---- Running ---- */

/* Most are one double, for which a call to memcpy would take longer than the copy. */
static inline void copy_piece(void *to, const void *from, size_t bytes)
{
    if (bytes == sizeof(double))
        memcpy(to, from, sizeof(double));
    else
        memcpy(to, from, bytes);
}

void fusion_pack(const struct fusion *fusion)
{
    for (int i = 0; i < fusion->piece_count; i++) {
        const struct piece *piece = &fusion->pieces[i];
        if (UNLIKELY(piece->half_type))
            kernel_widen((void *)piece->packed, piece->send, piece->bytes / sizeof(float),
                         piece->half_type);
        else
            copy_piece(piece->packed, piece->send, piece->bytes);
    }
}

void fusion_unpack(const struct fusion *fusion, int size)
{
    for (int i = 0; UNLIKELY(fusion->has_averages) && i < fusion->call_count; i++) {
        const struct call *call = &fusion->calls[i];
        if (call->op == COHORT_AVG)
            kernel_divide(call->recv, call->count, call->type, size);
    }
    for (int i = 0; i < fusion->piece_count; i++) {
        const struct piece *piece = &fusion->pieces[i];
        if (!piece->recv)
            continue;
        if (UNLIKELY(piece->half_type))
            kernel_narrow(piece->recv, (void *)piece->packed, piece->bytes / sizeof(float),
                          piece->half_type);
        else
            copy_piece(piece->recv, piece->packed, piece->bytes);
    }
}
