/* The calls that have one buffer, and exchanges of several. */
#include "fortran/message.h"

#define ONE_BUFFER(name, access)                                                                 \
    FORTRAN_CALL(name, array data, const int *rank, SHARED_ARGUMENTS)                            \
    {                                                                                            \
        BEGIN(call);                                                                             \
        struct section section;                                                                  \
        section_describe(&section, data);                                                        \
        void *const buffer = binding_buffer(&call, "data", &section, access);                    \
        binding_end(&call, cohort_##name(buffer, section.count, section.type, *rank, *group,     \
                                         binding_when(&call)));                                  \
    }                                                                                            \
    FORTRAN_CALL(name##_at, address data, array count, const cohort_type *type, const int *rank, \
                 SHARED_ARGUMENTS)                                                               \
    {                                                                                            \
        BEGIN(call);                                                                             \
        const size_t n = binding_count(&call, "count", count);                                   \
        binding_end(&call, cohort_##name(*data, n, *type, *rank, *group, binding_when(&call)));  \
    }

static unsigned access_for(int peer, unsigned access)
{
    return peer == COHORT_NO_PEER ? 0 : access;
}

ONE_BUFFER(broadcast, call.rank == *rank ? READS : WRITES)
ONE_BUFFER(send, access_for(*rank, READS | SHORT_LIVED))
ONE_BUFFER(recv, access_for(*rank, WRITES))

/* Either direction's message. `*type` is 0 until a message has one. */
static cohort_incoming convert(struct binding *call, array list, int index, unsigned access,
                               cohort_type *type)
{
    const union message *message = list_item(list, index);
    const struct section *section = &message->section;
    const char *const name = access == READS ? "sends" : "recvs";
    if (section->flaw)
        binding_refuse(call, "%s(%d) %s", name, index + 1, section->flaw);
    if (*type && section->type && *type != section->type)
        binding_refuse(call, "%s(%d) differs in type or kind from an earlier message", name,
                       index + 1);
    *type = *type ? *type : section->type;
    void *const data =
        binding_buffer(call, access == READS ? "an array in sends" : "an array in recvs", section,
                       access_for(message->peer, access));
    return (cohort_incoming){data, section->count, message->peer, message->tag};
}

FORTRAN_CALL(exchange, array sends, array recvs, SHARED_ARGUMENTS)
{
    BEGIN(call);
    const int send_count = list_length(sends), recv_count = list_length(recvs);
    cohort_outgoing *const out = binding_allocate(&call, (size_t)send_count * sizeof *out);
    cohort_incoming *const in = binding_allocate(&call, (size_t)recv_count * sizeof *in);
    cohort_type type = 0;
    for (int i = 0; out && i < send_count; i++) {
        const cohort_incoming m = convert(&call, sends, i, READS, &type);
        out[i] = (cohort_outgoing){m.data, m.count, m.peer, m.tag};
    }
    for (int i = 0; in && i < recv_count; i++)
        in[i] = convert(&call, recvs, i, WRITES, &type);
    binding_end(&call, cohort_exchange(out, send_count, in, recv_count, type ? type : COHORT_U8,
                                       *group, binding_when(&call)));
}
