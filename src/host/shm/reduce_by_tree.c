#include "host/shm/shm.h"

static inline void combine(const struct call *call, void *out, const void **inputs, int count,
                           size_t bytes)
{
    if (bytes)
        call->reduction->combine(out, inputs, count, type_count(call->type, bytes));
}

/* Posts the combination of this rank's subtree, and returns where this rank can read it. */
static inline const void *post_subtree(struct shm *shm, const struct call *call, uint64_t step,
                                       const void *own, size_t bytes)
{
    struct channel *channel = &shm->channel;
    const struct tree *tree = &shm->tree;
    char *out = channel_claim(channel, step, bytes);
    if (!out)
        return NULL;
    if (tree->child_count == 0) {
        copy_for_peers(&channel->tuner, out, own, bytes);
        channel_publish(channel, step);
        return own;
    }
    shm->inputs[0] = own;
    for (int i = 0; i < tree->child_count; i++)
        if (!(shm->inputs[i + 1] = channel_await(channel, tree->children[i], step, bytes)))
            return NULL;
    combine(call, out, shm->inputs, tree->child_count + 1, bytes);
    channel_publish(channel, step);
    return out;
}

bool shm_reduce_by_tree(struct shm *shm, const struct call *call, size_t offset, size_t bytes)
{
    struct channel *channel = &shm->channel;
    const struct tree *tree = &shm->tree;
    const bool to_all = call->kind != CALL_REDUCE;
    const bool is_top = tree->parent < 0;
    const bool is_root = !to_all && channel->rank == call->root;
    const uint64_t up = channel_next(channel);
    const uint64_t down = to_all && channel->size > tree->top_count ? channel_next(channel) : 0;

    char nothing = 0;
    const void *subtree = bytes ? (const char *)call->send + offset : &nothing;
    char *result = bytes && (to_all || is_root) ? (char *)call->recv + offset : &nothing;
    const bool nobody_reads = is_root && is_top && tree->child_count == 0;
    if (!nobody_reads && !(subtree = post_subtree(shm, call, up, subtree, bytes)))
        return false;

    if (to_all ? is_top : is_root) {
        for (int i = 0; i < tree->top_count; i++) {
            const int top = tree->tops[i];
            shm->inputs[i] =
                top == channel->rank ? subtree : channel_await(channel, top, up, bytes);
            if (!shm->inputs[i])
                return false;
        }
        combine(call, result, shm->inputs, tree->top_count, bytes);
    } else if (to_all) {
        const char *from_parent = channel_await(channel, tree->parent, down, bytes);
        if (!from_parent)
            return false;
        copy_bytes(result, from_parent, bytes);
    }
    if (to_all || is_root)
        channel_heard_from_all(channel, up);

    if (to_all && tree->child_count > 0) {
        char *out = channel_claim(channel, down, bytes);
        if (!out)
            return false;
        copy_for_peers(&channel->tuner, out, result, bytes);
        channel_publish(channel, down);
    }
    channel_finish(channel);
    return true;
}
