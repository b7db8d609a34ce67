#include "pmpi/collectives.h"

#include "pmpi/requests.h"
#include "pmpi/route/route.h"
#include "pmpi/timing.h"
#include "pmpi/watch/activity.h"

/* Numbers the call, and notes the data that this rank brings, or takes in a scatter. */
static ALWAYS_INLINE struct operation describe(enum call_kind kind, const struct mpi_call *call,
                                               const struct comm_state *state)
{
    struct operation operation = operation_of_collective(call->function, state->context);
    const bool is_in_place = call->sides[in_place_side(kind)].base == MPI_IN_PLACE;
    const enum side side = is_in_place ? other_side(in_place_side(kind)) : in_place_side(kind);
    const struct operand *operand = &call->sides[side];
    operation.root = call->root;
    /* On these ranks MPI ignores the type and the count, so they may be anything. */
    if (!call_shapes[kind].has_data ||
        (call_shapes[kind].is_rooted &&
         (state->is_inter ? call->root < 0 : is_in_place && call->root != state->rank)))
        return operation;
    operation.type = operand->type;
    operation.count = operand->count;
    if (call_shapes[kind].extent[side] > ONE_BLOCK &&
        (operand->counts || has_trait(call->function, COUNT_ARRAY)))
        operation.count = blocks_count_elements(call, state, side);
    if (UNLIKELY(!datatype_entry(operand->type)->size) && operand->type && operation.count > 0) {
        const struct type_layout *layout = type_layout_of(operand->type);
        operation.derived_size = layout ? layout->footprint.size : 0;
    }
    return operation;
}

static int start(const struct mpi_call *call)
{
    const struct operation operation = describe(call->function->kind, call, comm_find(call->comm));
    const int code = mpi_call_forward(call);
    if (code == MPI_SUCCESS)
        requests_note((uintptr_t)*call->request, &operation);
    return code;
}

static ALWAYS_INLINE int block(enum call_kind kind, const struct mpi_call *call, bool is_inlined)
{
    struct comm_state *state = comm_find(call->comm);
    struct activity *activity = activity_own();
    const struct operation operation = describe(kind, call, state);
    activity_enter(activity, &operation);
    const int code = is_inlined ? route_even(kind, call, state)
                     : has_trait(call->function, NEIGHBOURS | TYPE_ARRAYS) ? staging_forward(call)
                                                                           : route_any(call, state);
    activity_leave(activity);
    staging_attend_to_freed_requests();
    return code;
}

/* With a constant kind, most of the work folds away, which shows in the quickest calls. */
static int run(const struct mpi_call *call)
{
    const enum call_kind kind = call->function->kind;
    return gives_request(call->function) ? staging_carry(call, start)
           : kind == CALL_ALLREDUCE      ? block(CALL_ALLREDUCE, call, true)
           : kind == CALL_BROADCAST      ? block(CALL_BROADCAST, call, true)
           : kind == CALL_BARRIER        ? block(CALL_BARRIER, call, true)
                                         : block(kind, call, false);
}

int collective_run(const struct mpi_call *call)
{
    return UNLIKELY(layer.profile) ? timing_collective(call, run) : run(call);
}
