/* Checks that each message of a plan, and each uneven block, is received as it is sent.
 *
 * The hashes of a transfer's two ends cancel, so one reduction shows that all of them agree. If
 * not, further reductions find a key whose ends do not, byte by byte. No rank sees another's list.
 */
#include "dispatch/persistent/state.h"
#include "dispatch/validate.h"

struct key {
    int32_t ranks[2]; /* by side */
    int32_t collective, tag;
    int32_t earlier; /* messages between these ranks with this tag */
};

/* All 0 for an end that is missing. */
struct value {
    uint64_t bytes, type, kind;
};

struct end {
    struct key key;
    enum side side;
    struct value value;
};

/* ---- Listing ---- */

/* `*count` is raised even if `ends` is NULL. */
static void add_end(struct end *ends, size_t *count, struct end end, int rank, int peer)
{
    end.key.ranks[end.side] = rank;
    end.key.ranks[other_side(end.side)] = peer;
    if (ends)
        ends[*count] = end;
    ++*count;
}

static void add_blocks(struct end *ends, size_t *count, const struct planned_call *planned,
                       const struct layout *layout)
{
    const struct call *call = &planned->call;
    for (int peer = 0; peer < layout->size; peer++) {
        const int ranks[2] = {layout->rank, peer};
        for (enum side side = SEND; side <= RECV; side++) {
            if (!call_connects(call, ranks[side], ranks[other_side(side)]) ||
                !call_count(call, side, peer))
                continue;
            const struct value value = {call_block(call, side, peer).bytes, (uint64_t)call->type,
                                        0};
            add_end(ends, count, (struct end){{.collective = planned->collective}, side, value},
                    layout->rank, peer);
        }
    }
}

static size_t list_ends(struct end *ends, const cohort_plan *persistent)
{
    const struct layout *layout = &persistent->group->layout;
    size_t count = 0;
    for (int i = 0, earlier = 0; i < persistent->messages.count; i++) {
        const struct transfer *message = &persistent->messages.items[i];
        const struct origin *origin = origin_of(persistent, message);
        const bool repeats = i > 0 && message[-1].side == message->side &&
                             message[-1].peer == message->peer && message[-1].tag == message->tag;
        earlier = repeats ? earlier + 1 : 0;
        const struct value value = {message->bytes, (uint64_t)origin->planned->call.type,
                                    origin->kind};
        add_end(ends, &count,
                (struct end){{.tag = message->tag, .earlier = earlier}, message->side, value},
                layout->rank, message->peer);
    }
    for (const struct planned_call *planned = persistent->first; planned; planned = planned->next)
        if (shape_of(&planned->call)->is_uneven)
            add_blocks(ends, &count, planned, layout);
    return count;
}

/* ---- Wording ---- */

static void describe_end(struct text *text, const struct key *key, enum side side,
                         const struct value values[2])
{
    const struct value *value = &values[side];
    const cohort_type type = (cohort_type)value->type;
    text_add(text, "rank %d %s ", key->ranks[side], side == SEND ? "sends" : "receives");
    const size_t element = type_size(type);
    if (!element) {
        text_add(text, "nothing");
        return;
    }
    text_add(text, "%zu of %s", (size_t)value->bytes / element, type_name(type).text);
    if ((values[SEND].kind | values[RECV].kind) == (IN_HOST | IN_DEVICE))
        text_add(text, " in %s memory", value->kind == IN_HOST ? "host" : "device");
}

static cohort_status explain(const struct key *key, const struct value values[2])
{
    char buffer[320];
    struct text text = TEXT_OVER(buffer);
    if (key->collective)
        text_add(&text, "in the plan's collective %d", key->collective);
    else if (key->earlier)
        text_add(&text, "in the plan's message %d with tag %d", key->earlier + 1, key->tag);
    else
        text_add(&text, "in the plan's message with tag %d", key->tag);
    text_add(&text, " from rank %d to rank %d, ", key->ranks[SEND], key->ranks[RECV]);
    describe_end(&text, key, SEND, values);
    text_add(&text, ", but ");
    describe_end(&text, key, RECV, values);
    return REFUSE("%s", buffer);
}

/* ---- Comparing ---- */

static uint64_t hash_end(const struct end *end)
{
    const struct key *key = &end->key;
    const uint64_t pair = hash_term((uint32_t)key->ranks[SEND], (uint32_t)key->ranks[RECV],
                                    (uint32_t)key->collective);
    return hash_term(hash_term(pair, (uint32_t)key->tag, (uint32_t)key->earlier), end->value.bytes,
                     end->value.kind);
}

static cohort_status join(void *words, size_t bytes, MPI_Comm comm)
{
    return CALL_MPI(MPI_Allreduce, MPI_IN_PLACE, words, (int)(bytes / sizeof(uint64_t)),
                    MPI_UINT64_T, MPI_BXOR, comm);
}

static cohort_status find_odd_transfer(const struct end *ends, size_t count, MPI_Comm comm)
{
    struct key key = {0};
    unsigned char *const digits = (unsigned char *)&key;
    for (size_t known = 0; known < sizeof key; known++) {
        uint64_t balances[UINT8_MAX + 1] = {0};
        for (size_t i = 0; i < count; i++)
            if (memcmp(&ends[i].key, &key, known) == 0)
                balances[((const unsigned char *)&ends[i].key)[known]] ^= hash_end(&ends[i]);
        TRY(join(balances, sizeof balances, comm));
        while (digits[known] < UINT8_MAX && !balances[digits[known]])
            digits[known]++;
    }
    struct value values[2] = {0};
    for (size_t i = 0; i < count; i++)
        if (memcmp(&ends[i].key, &key, sizeof key) == 0)
            values[ends[i].side] = ends[i].value;
    TRY(join(values, sizeof values, comm));
    return explain(&key, values);
}

static cohort_status compare_ends(const struct end *ends, size_t count, MPI_Comm comm)
{
    uint64_t balance = 0;
    for (size_t i = 0; i < count; i++)
        balance ^= hash_end(&ends[i]);
    TRY(join(&balance, sizeof balance, comm));
    return balance ? find_odd_transfer(ends, count, comm) : COHORT_OK;
}

cohort_status match_transfers(const cohort_plan *persistent)
{
    MPI_Comm comm = persistent->group->control;
    struct end *ends = allocate(list_ends(NULL, persistent) + 1, sizeof *ends);
    cohort_status status = agree_on_allocation(ends, comm);
    if (status == COHORT_OK)
        status = compare_ends(ends, list_ends(ends, persistent), comm);
    free(ends);
    return status;
}
