/* The calls that have one buffer, and exchanges of several. */
#include "fortran/binding.h"

#include <assert.h>

#define ONE_BUFFER(name, access)                                                                \
    FORTRAN_ENTRY(void, name, array data, const int *rank, SHARED_ARGUMENTS)                    \
    {                                                                                           \
        BEGIN(call);                                                                            \
        struct section section;                                                                 \
        section_describe(&section, data);                                                       \
        void *const buffer = binding_buffer(&call, "data", &section, access);                   \
        binding_end(&call, cohort_##name(buffer, section.count, section.type, *rank, *group,    \
                                         binding_when(&call)));                                 \
    }                                                                                           \
    FORTRAN_ENTRY(void, name##_at, address data, array count, const cohort_type *type,          \
                  const int *rank, SHARED_ARGUMENTS)                                            \
    {                                                                                           \
        BEGIN(call);                                                                            \
        const size_t n = binding_count(&call, "count", count);                                  \
        binding_end(&call, cohort_##name(*data, n, *type, *rank, *group, binding_when(&call))); \
    }

static unsigned access_for(int peer, unsigned access)
{
    return peer == COHORT_NO_PEER ? 0 : access;
}

ONE_BUFFER(broadcast, call.rank == *rank ? READS : WRITES)
ONE_BUFFER(send, access_for(*rank, READS | SHORT_LIVED))
ONE_BUFFER(recv, access_for(*rank, WRITES))

/* type(cohort_outgoing) and type(cohort_incoming). One that was never set is all zero, so empty. */
union message {
    struct {
        struct section section;
        int peer, tag;
    };
    int64_t opaque[40];
};
static_assert(sizeof(union message) == sizeof((union message){0}.opaque), "see cohort.f90");

#define MESSAGE_MAKERS(name)                                                                    \
    FORTRAN_ENTRY(union message, name, array data, const int *peer, const int *tag)             \
    {                                                                                           \
        union message message = {.peer = *peer, .tag = tag ? *tag : 0};                         \
        section_describe(&message.section, data);                                               \
        return message;                                                                         \
    }                                                                                           \
    FORTRAN_ENTRY(union message, name##_at, address data, array count, const cohort_type *type, \
                  const int *peer, const int *tag)                                              \
    {                                                                                           \
        return (union message){                                                                 \
            .section = section_at(*data, count, *type), .peer = *peer, .tag = tag ? *tag : 0};  \
    }

static struct section section_at(void *data, array count, cohort_type type)
{
    int64_t value = 0;
    if (count->rank != 0 || !array_read_integer(count, 0, &value) || value < 0)
        return (struct section){.flaw = "has a count that is negative, or not an integer scalar"};
    return (struct section){.first = data, .count = (size_t)value, .type = type};
}

MESSAGE_MAKERS(outgoing)
MESSAGE_MAKERS(incoming)

static int list_length(array list)
{
    return list->base_addr && list->dim[0].extent > 0 ? (int)list->dim[0].extent : 0;
}

/* Either direction's message. `*type` is 0 until a message has one. */
static cohort_incoming convert(struct binding *call, array list, int index, unsigned access,
                               cohort_type *type)
{
    const union message *message = (void *)((char *)list->base_addr + index * list->dim[0].sm);
    const struct section *section = &message->section;
    const char *const name = access == READS ? "sends" : "recvs";
    if (section->flaw)
        binding_refuse(call, "%s(%d) %s", name, index + 1, section->flaw);
    if (*type && section->type && *type != section->type)
        binding_refuse(call, "%s(%d) differs in type or kind from an earlier message", name,
                       index + 1);
    *type = *type ? *type : section->type;
    void *const data = binding_buffer(call, access == READS ? "a send" : "a recv", section,
                                      access_for(message->peer, access));
    return (cohort_incoming){data, section->count, message->peer, message->tag};
}

FORTRAN_ENTRY(void, exchange, array sends, array recvs, SHARED_ARGUMENTS)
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
