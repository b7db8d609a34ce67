/* Makes messages, and finds their senders. */
#include "fortran/message.h"

static struct section section_at(void *data, array count, cohort_type type)
{
    int64_t value = 0;
    if (count->rank != 0 || !array_read_integer(count, 0, &value) || value < 0)
        return (struct section){.flaw = "has a count that is negative, or not an integer scalar"};
    return (struct section){.first = data, .count = (size_t)value, .type = type};
}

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

MESSAGE_MAKERS(outgoing)
MESSAGE_MAKERS(incoming)

FORTRAN_ENTRY(void, find_senders, array sends, cohort_incoming **recvs, int *recv_count,
              cohort_group *const *group, int *stat)
{
    NOTE_SITE();
    struct binding call;
    binding_begin(&call, group, NULL, NULL, NULL, stat);
    const int count = list_length(sends);
    cohort_outgoing *const out = binding_allocate(&call, (size_t)count * sizeof *out);
    for (int i = 0; out && i < count; i++) {
        const union message *message = list_item(sends, i);
        if (message->section.flaw)
            binding_refuse(&call, "sends(%d) %s", i + 1, message->section.flaw);
        out[i] = (cohort_outgoing){NULL, message->section.count, message->peer, message->tag};
    }
    const struct list list = binding_list(&call, out, count);
    binding_end(&call, cohort_find_senders(list.items, (int)list.count, recvs, recv_count, *group));
}
