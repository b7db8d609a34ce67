#include "host/shm/links.h"

#include "base/buffer.h"

static struct link_end end_for(const struct links *links, int writer, int reader,
                               enum context context)
{
    /* Only a halo's messages gain from shared memory when they are long. */
    const size_t max_bytes = context == CONTEXT_COLLECTIVES ? REGION_BYTES : 1 << 20;
    _Atomic uint64_t *table = window_part(&links->regions, reader);
    return (struct link_end){links->pool, &table[writer * CONTEXT_COUNT + (int)context], max_bytes,
                             .ring = NULL};
}

struct link *links_get(struct links *links, int peer, enum context context)
{
    const struct layout *layout = links->layout;
    if (!links->made &&
        !(links->made = allocate((size_t)layout->local_size * CONTEXT_COUNT, sizeof(void *))))
        return NULL;
    const int local = layout->node_count == 1 ? peer : layout_local_rank(layout, peer);
    struct link **link = &links->made[local * CONTEXT_COUNT + (int)context];
    if (!*link && (*link = allocate(1, sizeof **link))) {
        (*link)->to.end = end_for(links, layout->local_rank, local, context);
        (*link)->from.end = end_for(links, local, layout->local_rank, context);
    }
    return *link;
}

void links_close(struct links *links)
{
    for (int i = 0; links->pool && i < links->layout->local_size * CONTEXT_COUNT; i++) {
        struct link *link = links->made ? links->made[i] : NULL;
        /* A peer may have made a ring that this rank has never read. */
        struct link_reader unused = {.end = end_for(links, i / CONTEXT_COUNT,
                                                    links->layout->local_rank,
                                                    (enum context)(i % CONTEXT_COUNT))};
        link_close_reader(link ? &link->from : &unused);
        if (link)
            link_close_writer(&link->to);
        free(link);
    }
    free((void *)links->made);
    *links = (struct links){0};
}
