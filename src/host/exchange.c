#include "host/exchange.h"

cohort_status host_exchange_start(struct host_exchange *exchange, struct host *host,
                                  const struct transfers *list, enum context context,
                                  const struct packer *packer, bool is_deferred)
{
    static const int tags[] = {TAG_MESSAGE, TAG_COLLECTIVE_MESSAGE, TAG_NUMBERED};
    (void)is_deferred;
    exchange->packer = packer;
    exchange->count = 0;
    TRY(buffer_reserve(&exchange->receives, (size_t)list->count * sizeof *list->items));
    for (int i = 0; packer && i < list->count; i++)
        if (list->items[i].side == SEND)
            packer->pack(packer, &list->items[i], list->items[i].data);
        else
            ((struct transfer *)exchange->receives.data)[exchange->count++] = list->items[i];
    return pending_post(&exchange->pending, list, tags[context], host->links.comm,
                        host->mpi.waiter);
}

cohort_status host_exchange_test(struct host_exchange *exchange, struct host *host, bool *done)
{
    TRY(pending_test(&exchange->pending, host->mpi.waiter, done));
    const struct transfer *receives = exchange->receives.data;
    for (int i = 0; *done && i < exchange->count; i++)
        TRY(exchange->packer->unpack(exchange->packer, &receives[i], receives[i].data, true));
    if (*done)
        exchange->count = 0;
    return COHORT_OK;
}

cohort_status host_exchange_wait(struct host_exchange *exchange, struct host *host)
{
    for (struct wait wait = {0};;) {
        bool done = false;
        TRY(host_exchange_test(exchange, host, &done));
        if (done)
            return COHORT_OK;
        TRY(waiter_pause_in_mpi(host->mpi.waiter, &wait));
    }
}

void host_exchange_free(struct host_exchange *exchange)
{
    pending_free(&exchange->pending);
    buffer_free(&exchange->receives);
}

enum route host_exchange_route(const struct host *host, const struct transfers *list)
{
    (void)host, (void)list;
    return ROUTE_MPI;
}
