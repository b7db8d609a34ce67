/* Runs a translated call. A side that cohort cannot take as it is goes by a buffer of its own. */
#pragma once

#include "device/pointers.h"
#include "pmpi/translate.h"

/* `gpus` says where each side lies. One that is not dense lies on the host. */
cohort_status pack_and_run(cohort_group *group, struct translation *work, const int gpus[2]);

/* For a call whose buffers cohort can take. */
static ALWAYS_INLINE cohort_status run_direct(cohort_group *group, struct call *call,
                                              const int gpus[2])
{
    enum memory_kind kinds[2] = {0, 0};
    for (enum side side = SEND; side <= RECV; side++)
        if (call_buffer(call, side))
            kinds[side] = gpus[side] == NO_GPU ? IN_HOST : IN_DEVICE;
    if (call->kind == CALL_BROADCAST) {
        call->send = call->recv = call->recv ? call->recv : (void *)call->send;
        kinds[SEND] = kinds[RECV] = kinds[SEND] | kinds[RECV];
    }
    return internal_run(group, call, kinds);
}
