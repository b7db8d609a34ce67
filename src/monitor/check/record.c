#include "monitor/check/record.h"

#include <inttypes.h>

uint64_t record_sign_extent(uint64_t before, uint64_t label, uint64_t count, uint64_t type_and_root)
{
    const size_t element = type_size((cohort_type)(type_and_root >> 32));
    return hash_words(before, label_kind(label), count * element, (uint32_t)type_and_root);
}

static void describe_name(struct text *text, const struct client *client, uint64_t label,
                          unsigned alias)
{
    const enum call_kind kind = label_kind(label);
    text_add(text, "%s",
             client->name_call ? client->name_call(kind, alias) : call_shapes[kind].name);
    if (!label_is_message(label) && label_sequence(label) > 0)
        text_add(text, " #%" PRIu64, label_sequence(label));
}

void label_describe(struct text *text, const struct client *client, uint64_t label)
{
    describe_name(text, client, label, 0);
}

/* "halo" or "plan" for a call that has the number of one for a root; else NULL. */
static const char *attachment_name(enum call_kind kind)
{
    if (call_shapes[kind].is_halo || kind == CALL_HALO_FREE)
        return "halo";
    return kind == CALL_PLAN_RUN || kind == CALL_PLAN_FREE ? "plan" : NULL;
}

struct call record_arguments(const struct record *record)
{
    const uint64_t op = record->label >> LABEL_OP_SHIFT & LABEL_OP_MASK;
    return (struct call){.kind = label_kind(record->label),
                         .type = (cohort_type)(record->type_and_root >> 32),
                         .op = (cohort_op)(COHORT_SUM + op),
                         .root = (int)(uint32_t)record->type_and_root,
                         .count = record->count};
}

const char *record_count_name(enum call_kind kind)
{
    return kind == CALL_ALLGATHERV                               ? "total"
           : kind == CALL_SUM_EXACT || call_shapes[kind].is_halo ? "fields"
                                                                 : "count";
}

void record_describe(struct text *text, const struct client *client, const struct record *record,
                     unsigned alias)
{
    static const char *const whens[] = {"", "now", "later", "on_stream"};
    const enum call_kind kind = label_kind(record->label);
    const struct call_shape *shape = &call_shapes[kind];
    describe_name(text, client, record->label, alias);
    if (record->label & LABEL_REFUSED) {
        text_add(text, " (refused for its arguments)");
        return;
    }
    if (label_is_external(record->label)) {
        text_add(text, " (left to MPI because of its op, type or counts)");
        return;
    }
    const char *when = whens[record->label >> LABEL_WHEN_SHIFT & LABEL_WHEN_MASK];
    const char *attachment = attachment_name(kind);
    const struct call call = record_arguments(record);
    if (client->describe_arguments) {
        client->describe_arguments(text, &call, alias);
        return;
    }
    if (!shape->has_data && kind != CALL_BARRIER && kind != CALL_PLAN_RUN) {
        if (attachment)
            text_add(text, " (%s=%d)", attachment, call.root);
        return;
    }

    text_add(text, " (");
    if (attachment)
        text_add(text, "%s=%d, ", attachment, call.root);
    if (shape->has_data && !shape->is_message && (!shape->is_uneven || kind == CALL_ALLGATHERV))
        text_add(text, "%s=%" PRIu64 ", ", record_count_name(kind), record->count);
    if (shape->has_data)
        text_add(text, "type=%s, ", type_name(call.type).text);
    if (shape->reduces)
        text_add(text, "op=%s, ", op_name(call.op));
    if (shape->is_rooted)
        text_add(text, "root=%d, ", call.root);
    text_add(text, "when=%s)", when);
}

const char *record_difference(const struct record *a, const struct record *b)
{
    const uint64_t labels = a->label ^ b->label;
    const uint64_t types_and_roots = a->type_and_root ^ b->type_and_root;
    if (labels & LABEL_REFUSED || label_sequence(labels))
        return "a call was refused on some ranks only";
    if (label_kind(labels) && (label_is_leaving(a->label) || label_is_leaving(b->label)))
        return "some ranks freed or finalized it while others still use it";
    if (!label_kind(labels) && label_is_external(a->label) != label_is_external(b->label))
        return "the ranks differ in op, type or count";
    if (label_kind(labels))
        return "the ranks called different collectives";
    const enum call_kind kind = label_kind(a->label);
    if (attachment_name(kind) && (uint32_t)types_and_roots)
        return call_shapes[kind].is_halo || kind == CALL_HALO_FREE
                   ? "the ranks passed different halos"
                   : "the ranks passed different plans";
    if (call_shapes[kind].is_halo && a->count != b->count)
        return "the ranks differ in field_count";
    return types_and_roots >> 32                      ? "the ranks differ in type"
           : a->count != b->count                     ? "the ranks differ in count"
           : labels >> LABEL_OP_SHIFT & LABEL_OP_MASK ? "the ranks differ in op"
           : types_and_roots                          ? "the ranks differ in root"
                                                      : "the ranks differ in the argument \"when\"";
}
