/* Finds calls of a plan of which one writes memory that the other uses, by sorting their ranges. */
#include "dispatch/halo/halo.h"
#include "dispatch/persistent/state.h"
#include "dispatch/validate.h"

/* SEND is read, and RECV is written. */
struct range {
    const char *data;
    uintptr_t end;
    enum side side;
    const struct planned_call *planned;
};

struct ranges {
    struct buffer memory;
    size_t count;
};

/* ---- Listing ---- */

static cohort_status add_range(struct ranges *ranges, const struct planned_call *planned,
                               enum side side, const char *data, size_t bytes)
{
    if (!data || !bytes)
        return COHORT_OK;
    TRY(buffer_reserve(&ranges->memory, (ranges->count + 1) * sizeof(struct range)));
    ((struct range *)ranges->memory.data)[ranges->count++] =
        (struct range){data, (uintptr_t)data + bytes, side, planned};
    return COHORT_OK;
}

static cohort_status add_blocks(struct ranges *ranges, const struct planned_call *planned,
                                enum side side, const struct layout *layout)
{
    const struct call *call = &planned->call;
    const struct call_shape *shape = shape_of(call);
    const int blocks = call_block_count(call, side, layout->rank, layout->size);
    /* A root whose own block is in place writes nothing. */
    if (side == RECV && shape->root_only[SEND] && layout->rank == call->root &&
        call_is_in_place(call, layout->rank))
        return COHORT_OK;
    if (shape->extent[side] != UNEVEN_BLOCKS)
        return add_range(ranges, planned, side, call_buffer(call, side),
                         (size_t)blocks * call->count * type_size(call->type));
    for (int peer = 0; peer < blocks; peer++) {
        const struct block block = call_block(call, side, peer);
        TRY(add_range(ranges, planned, side, block.data, block.bytes));
    }
    return COHORT_OK;
}

static cohort_status add_terms(struct ranges *ranges, const struct planned_call *planned)
{
    const double *terms = planned->call.send;
    for (size_t field = 0; terms && field < planned->call.count; field++)
        TRY(add_range(ranges, planned, SEND, (const char *)(terms + field * planned->terms.stride),
                      planned->terms.count * sizeof *terms));
    return COHORT_OK;
}

/* Other calls may use the points of a field that a halo does not. So only the first point that goes
 * to or comes from each neighbour stands for it. */
static cohort_status add_points(struct ranges *ranges, const struct planned_call *planned,
                                enum side side)
{
    const cohort_halo *halo = planned->fields.halo;
    for (int i = -1; i < halo->pattern.neighbour_count; i++) {
        const struct points *points = halo_points(
            i < 0 ? &halo->pattern.self : &halo->pattern.neighbours[i], planned->call.kind, side);
        for (size_t field = 0; points->count && field < planned->call.count; field++) {
            const size_t first = points->indices ? points->indices[0] : points->boxes[0].first;
            TRY(add_range(ranges, planned, side,
                          (char *)planned->fields.data[field] + first * halo->point_bytes,
                          halo->point_bytes));
        }
    }
    return COHORT_OK;
}

static cohort_status list_ranges(struct ranges *ranges, const cohort_plan *persistent)
{
    for (const struct planned_call *planned = persistent->first; planned; planned = planned->next)
        for (enum side side = SEND; side <= RECV && planned->collective; side++)
            TRY(shape_of(&planned->call)->is_halo ? add_points(ranges, planned, side)
                : planned->call.kind == CALL_SUM_EXACT && side == SEND
                    ? add_terms(ranges, planned)
                    : add_blocks(ranges, planned, side, &persistent->group->layout));
    for (int i = 0; i < persistent->messages.count; i++) {
        const struct transfer *message = &persistent->messages.items[i];
        TRY(add_range(ranges, origin_of(persistent, message)->planned, message->side, message->data,
                      message->bytes));
    }
    return COHORT_OK;
}

/* ---- Sweeping ---- */

static int by_address(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    return COMPARE((uintptr_t)a->data, (uintptr_t)b->data);
}

static cohort_status check_apart(const struct range *before, const struct range *range)
{
    if (before->planned == range->planned || before->end <= (uintptr_t)range->data ||
        (before->side == SEND && range->side == SEND))
        return COHORT_OK;
    const struct range *writer = before->side == RECV ? before : range;
    const struct range *other = before->side == RECV ? range : before;
    return REFUSE("the plan's call %d (%s) writes at %p, which its call %d (%s) %s; a plan's calls "
                  "must not depend on each other",
                  writer->planned->place, shape_of(&writer->planned->call)->name,
                  (const void *)range->data, other->planned->place,
                  shape_of(&other->planned->call)->name,
                  other->side == SEND ? "reads" : "writes too");
}

/* `farthest` has the range that reaches farthest, and the farthest of any other call. */
static void note_reach(struct range farthest[2], const struct range *range)
{
    if (range->end > farthest[0].end) {
        if (range->planned != farthest[0].planned)
            farthest[1] = farthest[0];
        farthest[0] = *range;
    } else if (range->end > farthest[1].end && range->planned != farthest[0].planned) {
        farthest[1] = *range;
    }
}

static cohort_status sweep(struct range *ranges, size_t count)
{
    struct range farthest[2][2] = {0};
    qsort(ranges, count, sizeof *ranges, by_address);
    for (size_t i = 0; i < count; i++) {
        for (int j = 0; j < 4; j++)
            TRY(check_apart(&farthest[j / 2][j % 2], &ranges[i]));
        note_reach(farthest[ranges[i].side], &ranges[i]);
    }
    return COHORT_OK;
}

cohort_status check_independence(const cohort_plan *persistent)
{
    struct ranges ranges = {0};
    cohort_status status = list_ranges(&ranges, persistent);
    if (status == COHORT_OK && ranges.count)
        status = sweep(ranges.memory.data, ranges.count);
    buffer_free(&ranges.memory);
    return status;
}
