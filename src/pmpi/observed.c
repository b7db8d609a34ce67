#include "pmpi/observed.h"

#include "base/hash.h"
#include "base/host_memory.h"
#include "device/pointers.h"
#include "pmpi/comms.h"
#include "pmpi/device/staging.h"
#include "pmpi/requests.h"
#include "pmpi/type_layout.h"
#include "pmpi/watch/activity.h"

/* It ends the job whatever the error handler is: a file's returns by default, and few programs
 * check the result. */
static void refuse_device_buffers(const struct observed_call *call)
{
    for (size_t i = 0; i < COUNT_OF(call->buffers); i++) {
        const struct type_layout *layout =
            call->buffers[i].address == MPI_BOTTOM ? type_layout_of(call->buffers[i].type) : NULL;
        const void *address =
            layout ? (const void *)layout->footprint.first : call->buffers[i].address;
        if (!address || host_memory_is_sure(address))
            continue;
        const struct holder holder = pointer_holder(address);
        if (holder.gpu != NO_GPU && !holder.is_managed)
            layer_end_job_on(FAIL(COHORT_ERR_UNSUPPORTED,
                                  "%s cannot take device memory: %s (%p) lies on GPU %d of rank "
                                  "%d\n  This MPI is not CUDA-aware, so pass "
                                  "a host copy. If it is, set COHORT_CUDA_AWARE=on.",
                                  call->function->name, call->buffers[i].name, address, holder.gpu,
                                  cohort_rank(layer.world)));
    }
}

static bool has_own_context(const struct observed_call *call)
{
    return call->participants && call->participants != MPI_GROUP_NULL;
}

static struct context *context_for(const struct observed_call *call)
{
    if (has_trait(call->function, LOCAL))
        return NULL;
    if (has_own_context(call))
        return context_of_group(call->participants);
    if (has_trait(call->function, NO_COMM))
        return comm_find(MPI_COMM_WORLD)->context;
    return call->object ? context_find_object(call->object) : comm_find(call->comm)->context;
}

static bool blocks(const struct operation *operation)
{
    return operation->context && !gives_request(operation->function);
}

void observed_begin(struct observed_call *call)
{
    if (layer.stages)
        refuse_device_buffers(call);
    call->operation = operation_of_collective(call->function, context_for(call));
    call->operation.root = call->target;
    if (blocks(&call->operation))
        activity_enter(activity_own(), &call->operation);
    if (layer.profile)
        call->timing = timing_begin(call->function);
}

static void note_results(const struct observed_call *call, const struct operation *operation)
{
    /* All that take part have counted the same collectives on the parent. */
    const uint64_t origin =
        operation->sequence ? hash_term(operation->context_id, operation->sequence, 0) : 1;
    if (call->new_comm)
        comm_find_slowly(*call->new_comm, origin);
    if (call->new_window && operation->context)
        context_of_object(operation->context, origin, (uintptr_t)*call->new_window, "window");
    if (call->new_file && operation->context)
        context_of_object(operation->context, origin, (uintptr_t)*call->new_file, "file");
    if (call->request)
        requests_note((uintptr_t)*call->request, operation);
}

/* Under MPI_NO_OP only the result's arguments are valid, and those are the second. */
static void count(const struct observed_call *call, int code)
{
    const int data = call->buffers[1].type ? 1 : 0;
    const bool has_no_target = has_trait(call->function, ANY_PEER) && call->target == MPI_PROC_NULL;
    timing_end_other(&call->timing, call->operation.context_id,
                     has_no_target ? 0 : call->buffers[data].count, call->buffers[data].type, code);
}

int observed_end(const struct observed_call *call, int code)
{
    const struct operation *operation = &call->operation;
    if (layer.profile)
        count(call, code);
    if (blocks(operation))
        activity_leave(activity_own());
    if (code == MPI_SUCCESS)
        note_results(call, operation);
    if (operation->context && (has_own_context(call) || (call->closes && code == MPI_SUCCESS)))
        context_close(operation->context);
    staging_attend_to_freed_requests();
    return code;
}
