/* A halo's call on host memory. Each message has the header, and then field after field. */
#include "dispatch/halo/pack.h"
#include "dispatch/halo/run.h"

static const struct points *points_of(const struct halo_run *run, const struct transfer *transfer)
{
    return halo_points(&run->halo->pattern.neighbours[transfer->index],
                       (enum call_kind)run->header.kind, transfer->side);
}

static char *field_at(const struct halo_run *run, int index)
{
    return ((char *const *)run->fields.data)[index];
}

static void combine(const struct halo_run *run, const struct points *points, char *field,
                    const char *packed)
{
    points_combine(run->halo, points, field, packed,
                   kernel_for(run->halo->type, (cohort_op)run->header.op), run->spare.data);
}

static void pack(const struct packer *packer, const struct transfer *transfer, char *to)
{
    const struct halo_run *run = (const struct halo_run *)packer;
    const struct points *points = points_of(run, transfer);
    memcpy(to, &run->header, sizeof run->header);
    to += sizeof run->header;
    for (int i = 0; i < run->header.field_count; i++, to += points->count * run->halo->point_bytes)
        points_pack(run->halo, points, field_at(run, i), to);
}

static cohort_status unpack(const struct packer *packer, const struct transfer *transfer,
                            const char *from, bool is_whole)
{
    const struct halo_run *run = (const struct halo_run *)packer;
    const struct points *points = points_of(run, transfer);
    TRY(halo_check_header(run, transfer->peer, from, is_whole));
    from += sizeof run->header;
    for (int i = 0; i < run->header.field_count; i++) {
        if (run->header.kind == CALL_HALO_REDUCE)
            combine(run, points, field_at(run, i), from);
        else
            points_unpack(run->halo, points, field_at(run, i), from);
        from += points->count * run->halo->point_bytes;
    }
    return COHORT_OK;
}

/* A reduction needs room for the longest list of own points, and then for this rank's ghosts. */
static cohort_status reserve_spare(struct halo_run *run)
{
    const struct pattern *pattern = &run->halo->pattern;
    size_t most = 2 * pattern->self.own.count;
    for (int i = 0; i < pattern->neighbour_count; i++)
        most = max_size(most, pattern->neighbours[i].own.count);
    return buffer_reserve(&run->spare, most * run->halo->point_bytes);
}

static void serve_self(const struct halo_run *run, char *field)
{
    const struct neighbour *self = &run->halo->pattern.self;
    if (run->header.kind == CALL_HALO_UPDATE) {
        points_copy_own(run->halo, field);
        return;
    }
    char *packed = (char *)run->spare.data + self->own.count * run->halo->point_bytes;
    points_pack(run->halo, &self->ghosts, field, packed);
    combine(run, &self->own, field, packed);
}

/* Open MPI 4 reports a message that is too long, but may first write all of it. Room after the last
 * receive lets this rank live to name a peer with more fields. Nothing else touches those pages. */
static size_t room_for_overrun(const cohort_halo *halo)
{
    enum { FIELDS = 8, MAX_BYTES = 4 << 20 };
    return FIELDS * min_size(halo->longest_list * halo->point_bytes, MAX_BYTES / FIELDS);
}

cohort_status halo_start_messages(struct halo_run *run, const struct plan *plan,
                                  struct packer packer)
{
    size_t bytes = 0;
    TRY(halo_list_transfers(run, sizeof run->header, &bytes));
    TRY(buffer_reserve(&run->packed, bytes + room_for_overrun(run->halo)));
    char *room = run->packed.data;
    for (int i = 0; i < run->transfers.count; room += run->transfers.items[i++].bytes)
        run->transfers.items[i].data = room;
    run->packer = packer;
    return host_exchange_start(&run->exchange, &plan->group->host, &run->transfers,
                               CONTEXT_COLLECTIVES, &run->packer, plan->when == WHEN_LATER);
}

cohort_status halo_start_on_host(struct halo_run *run, const struct plan *plan)
{
    if (plan->kind == CALL_HALO_REDUCE)
        TRY(reserve_spare(run));
    TRY(halo_start_messages(run, plan, (struct packer){pack, unpack}));
    for (int i = 0; i < run->header.field_count && run->halo->pattern.self.own.count; i++)
        serve_self(run, field_at(run, i));
    return COHORT_OK;
}
