/* Recognises the commonest routed calls, which need no translation: predefined types in host
 * buffers that lie apart. It decides nothing that a translation would not, and passes over every
 * call in any doubt. */
#ifndef PMPI_PLAIN_H
#define PMPI_PLAIN_H

#include "dispatch/fast_path.h"
#include "pmpi/translate.h"

/* Takes a call that translate_op has passed. If true, it is ready for express_on_host. */
static ALWAYS_INLINE bool plain_call(const struct mpi_call *given, const cohort_group *group,
                                     struct call *call)
{
    if (!express_admits_on_host(group))
        return false;
    if (given->kind == CALL_BARRIER)
        return true;

    const struct operand *send = &given->sides[SEND];
    const struct operand *recv = &given->sides[RECV];
    if (recv->count <= 0 || !arguments_count_is_plain((size_t)recv->count) ||
        send->count != recv->count || send->type != recv->type ||
        (send->base == recv->base && given->kind != CALL_BROADCAST))
        return false;
    const bool is_in_place = given->kind == CALL_ALLREDUCE && send->base == MPI_IN_PLACE;
    call->send = is_in_place ? recv->base : send->base;
    call->recv = recv->base;
    call->count = (size_t)recv->count;
    if (!shape_of(call)->reduces)
        call->count *= datatype_entry(recv->type)->size;
    const void *data[2];
    return !is_too_large_to_pack(given->kind, call->count, group->layout.size) &&
           arguments_are_plain(call, group->layout.rank, group->layout.size, data);
}

#endif
