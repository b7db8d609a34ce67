#include "host/host.h"

void host_open(struct host *host, MPI_Comm comm, const struct layout *layout,
               const struct thresholds *thresholds, bool polls, bool is_oversubscribed,
               struct waiter *waiter)
{
    *host = (struct host){.layout = layout,
                          .thresholds = thresholds,
                          .kernels = kernel_table(),
                          .is_oversubscribed = is_oversubscribed};
    mpi_route_open(&host->mpi, comm, polls, waiter);
}

static void drop_shm(struct host *host, bool has_failed)
{
    links_close(&host->links);
    hierarchy_close(&host->hierarchy, has_failed);
    shm_close_route(&host->shm);
    posts_close(&host->posts);
    window_close(&host->window);
}

/* A rank's part of the window has its outbox, its table of links, and its mailbox. */
static size_t outbox_bytes(const struct layout *layout)
{
    return layout->node_count == 1 ? sizeof(struct outbox_memory) : 0;
}

/* The chunks come last, and start a page. */
static size_t mailbox_offset(const struct layout *layout)
{
    enum { PAGE = 4096, BEFORE_CHUNKS = offsetof(struct mailbox, chunks) };
    const size_t bytes = outbox_bytes(layout) + links_table_bytes(layout) + BEFORE_CHUNKS;
    return (bytes + PAGE - 1) / PAGE * PAGE - BEFORE_CHUNKS;
}

static cohort_status open_shm(struct host *host, const struct identity *directory)
{
    const struct layout *layout = host->layout;
    struct locality *localities = allocate((size_t)layout->local_size, sizeof *localities);
    if (!localities)
        return COHORT_ERR_MEMORY;
    const struct identity *own = &directory[layout_world_rank(layout, layout->rank)];
    host->shm.pid = own->pid;
    host->shm.kernel_may_copy = own->pid_namespace != 0;
    for (int local = 0; local < layout->local_size; local++) {
        const struct identity *each =
            &directory[layout_world_rank(layout, layout->local_ranks[local])];
        localities[local] = each->locality;
        host->shm.kernel_may_copy &= each->pid_namespace == own->pid_namespace;
    }
    struct window mailboxes = host->window;
    mailboxes.base += mailbox_offset(layout);
    const cohort_status status = shm_open_route(&host->shm, &mailboxes, layout->local_rank,
                                                localities, host->thresholds, host->mpi.waiter);
    free(localities);
    if (status != COHORT_OK || !outbox_bytes(layout))
        return status;
    return posts_open(&host->posts, host->window, host->thresholds->post, host->mpi.comm,
                      host->mpi.waiter);
}

static uint64_t number_mask(void)
{
    int *highest_tag = NULL, is_known = 0;
    PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, (void *)&highest_tag, &is_known);
    const int numbers = ((is_known ? *highest_tag : INT16_MAX) - TAG_NUMBERED) / CONTEXT_COUNT;
    return UINT32_MAX >> (__builtin_clz((unsigned)numbers) + 1);
}

static void open_links(struct host *host, struct pool *pool)
{
    host->links = (struct links){pool, host->layout, host->window, NULL};
    host->links.regions.base += outbox_bytes(host->layout);
    host->messages.number_mask = number_mask();
}

cohort_status host_add_shm(struct host *host, struct window_site site,
                           const struct identity *directory, struct pool *pool,
                           struct comm_source source, const struct room_listener *listener)
{
    const size_t capacity = listener ? shm_least_capacity(host->layout->local_size) : CHUNK_BYTES;
    site.lazy_bytes = channel_chunk_bytes(CHUNK_BYTES) - channel_chunk_bytes(capacity);
    TRY(window_open(&host->window, mailbox_offset(host->layout) + sizeof(struct mailbox), site));
    cohort_status status = COHORT_OK;
    if (host->layout->node_count > 1)
        status = hierarchy_open(&host->hierarchy, host->layout, &host->shm, &host->mpi, source,
                                host->thresholds);
    status = error_agree(status == COHORT_OK ? open_shm(host, directory) : status, host->mpi.comm);
    host->shm.channel.capacity = capacity;
    if (listener)
        host->shm.channel.listener = *listener;
    host->uses_shm = status == COHORT_OK;
    if (host->uses_shm)
        open_links(host, pool);
    else
        drop_shm(host, false);
    return status;
}

void host_close(struct host *host, bool has_failed)
{
    drop_shm(host, has_failed);
    pending_free(&host->mpi.pending);
}
