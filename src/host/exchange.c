/* Within a node the sender picks the transport, and its link tells the receiver. A message that it
 * diverts goes through MPI, under a tag made of its number. So a receive can be posted there while
 * it is not yet known which way the message will come, and be cancelled if it takes the link. */
#include "host/exchange.h"

#include "host/shm/offer.h"

/* MPI copies a long flat message only once. That loses for short ones and wins for the longest; in
 * between it depends on the caches. A packed one is unpacked straight from its link. */
enum { MAX_UNTUNED = 16 << 10, MAX_LINKED_PACKED = REGION_BYTES / 4 };
enum transport { BY_LINK, BY_MPI, TRANSPORT_COUNT };

struct receive {
    struct transfer transfer;
    struct link *link; /* NULL for a peer that has none */
    uint64_t number;
    int mpi_tag;
    struct posted posted; /* empty until MPI has it */
};

struct offered {
    struct transfer transfer;
    const struct entry *entry;
    uint64_t number;
    int mpi_tag;
    double deadline; /* 0 until the sender has begun to wait for it */
};

static struct receive *receives_of(const struct host_exchange *exchange)
{
    return exchange->receives.data;
}

static int tag_by_number(const struct host *host, enum context context, uint64_t number)
{
    return TAG_NUMBERED + CONTEXT_COUNT * (int)(number & host->messages.number_mask) + (int)context;
}

static size_t max_linked(const struct host_exchange *exchange, const struct host *host)
{
    return exchange->packer ? MAX_LINKED_PACKED : host->thresholds->link;
}

/* NULL if the size decides. */
static struct transport_choice *choice_for(const struct host_exchange *exchange,
                                           const struct host *host, struct link *link, size_t bytes)
{
    if (bytes <= MAX_UNTUNED || bytes > host->thresholds->link || exchange->packer)
        return NULL;
    const size_t doublings = (size_t)log2_floor((bytes - 1) / MAX_UNTUNED);
    return &link->choices[min_size(doublings, COUNT_OF(link->choices) - 1)];
}

/* Over TCP, MPI pays a round trip for a message of 64 KiB or more. Joining two faces or fields
 * must not cost that, so a packed message that is not much longer travels in two pieces. */
static size_t piece_bytes(const struct host_exchange *exchange, const struct transfer *transfer)
{
    enum { MAX_EAGER = 60 << 10 };
    return exchange->packer && transfer->bytes <= 2 * (size_t)MAX_EAGER ? MAX_EAGER
                                                                        : MPI_PIECE_BYTES;
}

static int shown_tag(const struct host_exchange *exchange, const struct transfer *transfer)
{
    return exchange->has_tags ? transfer->tag : NO_TAG;
}

/* ---- Starting ---- */

static cohort_status send_by_mpi(struct host_exchange *exchange, struct host *host,
                                 const struct transfer *transfer, int mpi_tag)
{
    struct posted posted;
    exchange->needs_mpi = true;
    if (exchange->packer)
        exchange->packer->pack(exchange->packer, transfer, transfer->data);
    TRY(pending_post_one(&exchange->pending, transfer, piece_bytes(exchange, transfer), mpi_tag,
                         host->messages.comm, &posted));
    return pending_add_trailer_if_due(&exchange->pending, transfer, host->messages.comm,
                                      host->mpi.waiter);
}

static bool suits_link(struct host_exchange *exchange, const struct host *host, struct link *link,
                       size_t bytes)
{
    struct transport_choice *choice = choice_for(exchange, host, link, bytes);
    if (!choice)
        return bytes <= max_linked(exchange, host);
    if (choice->answers > 0) {
        choice->answers--;
        return !choice->answers_by_mpi;
    }
    if (!exchange->trial.autotuner && autotuner_wants_timing(&choice->autotuner))
        exchange->trial = (struct trial){&choice->autotuner, clock_seconds(), (double)bytes};
    return autotuner_pick(&choice->autotuner, TRANSPORT_COUNT) == BY_LINK;
}

static void write_for_peer(const struct packer *packer, struct copy_tuner *tuner,
                           const struct transfer *transfer, char *to)
{
    const bool is_direct = packer && copy_can_be_skipped(tuner, transfer->bytes);
    if (packer)
        packer->pack(packer, transfer, is_direct ? to : transfer->data);
    if (!is_direct)
        copy_for_peers(tuner, to, transfer->data, transfer->bytes);
}

/* Its number is 0 unless the transfer can be offered. */
static struct shared_address address_to_offer(const struct host *host,
                                              const struct transfer *transfer)
{
    if (transfer->bytes <= host->thresholds->mapped)
        return (struct shared_address){0};
    return allocations_find(host->shm.allocations, host->layout->local_rank, transfer->data,
                            transfer->bytes);
}

static bool offer(struct host_exchange *exchange, const struct host *host,
                  const struct transfer *transfer, enum context context, struct link_writer *link)
{
    const struct shared_address address = address_to_offer(host, transfer);
    const size_t count = (size_t)exchange->offer_count;
    if (!address.number || exchange->packer || link_backlog(link) >= host->messages.number_mask ||
        buffer_reserve(&exchange->offers, (count + 1) * sizeof(struct offered)) != COHORT_OK)
        return false;
    const struct entry *entry =
        offer_make(link, address, transfer->bytes, shown_tag(exchange, transfer));
    if (entry)
        ((struct offered *)exchange->offers.data)[exchange->offer_count++] = (struct offered){
            *transfer, entry, link->end.number, tag_by_number(host, context, link->end.number), 0};
    return entry;
}

static cohort_status send_nearby(struct host_exchange *exchange, struct host *host,
                                 const struct transfer *transfer, enum context context,
                                 struct link *both_ways)
{
    struct link_writer *link = &both_ways->to;
    if (UNLIKELY(host->shm.allocations) && offer(exchange, host, transfer, context, link))
        return COHORT_OK;
    char *to = suits_link(exchange, host, both_ways, transfer->bytes)
                   ? link_claim(link, transfer->bytes)
                   : NULL;
    if (to) {
        write_for_peer(exchange->packer, &host->shm.channel.tuner, transfer, to);
        link_publish(link, shown_tag(exchange, transfer));
        return COHORT_OK;
    }
    link_divert(link, shown_tag(exchange, transfer));
    /* MPI's tags would wrap, and this message could match a receive that is yet to be cancelled. */
    if (link_backlog(link) > host->messages.number_mask)
        return FAIL(COHORT_ERR_MEMORY,
                    "rank %d is too far behind: it has yet to receive a message, and this rank has "
                    "sent it %llu more since",
                    transfer->peer, (unsigned long long)link_backlog(link));
    return send_by_mpi(exchange, host, transfer, tag_by_number(host, context, link->end.number));
}

static cohort_status post_on_mpi(struct host_exchange *exchange, const struct host *host,
                                 struct receive *receive)
{
    return receive->posted.count
               ? COHORT_OK
               : pending_post_one(&exchange->pending, &receive->transfer,
                                  piece_bytes(exchange, &receive->transfer), receive->mpi_tag,
                                  host->messages.comm, &receive->posted);
}

/* A diverted send may not finish until MPI has its receive. */
static cohort_status post_the_rest(struct host_exchange *exchange, const struct host *host)
{
    for (int i = exchange->finished; i < exchange->count; i++) {
        struct receive *receive = &receives_of(exchange)[i];
        const struct entry *entry = NULL;
        if (!receive->link ||
            link_find(&receive->link->from, receive->number, &entry) != ARRIVAL_HERE ||
            entry_is_offer(entry))
            TRY(post_on_mpi(exchange, host, receive));
    }
    return COHORT_OK;
}

static cohort_status start_one(struct host_exchange *exchange, struct host *host,
                               const struct transfer *transfer, enum context context)
{
    static const int tags[CONTEXT_COUNT] = {TAG_MESSAGE, TAG_COLLECTIVE_MESSAGE};
    struct link *link = NULL;
    if (links_reach(&host->links, transfer->peer) &&
        !(link = links_get(&host->links, transfer->peer, context)))
        return COHORT_ERR_MEMORY;
    if (transfer->side == SEND)
        return link ? send_nearby(exchange, host, transfer, context, link)
                    : send_by_mpi(exchange, host, transfer, tags[context]);

    struct receive *receive = &receives_of(exchange)[exchange->count++];
    *receive = (struct receive){*transfer, .mpi_tag = tags[context]};
    if (link) {
        receive->link = link;
        receive->number = ++link->from.end.number;
        receive->mpi_tag = tag_by_number(host, context, receive->number);
    }
    if (link && transfer->bytes <= (link->came_by_mpi ? MAX_UNTUNED : max_linked(exchange, host)))
        return COHORT_OK;
    exchange->needs_mpi = true;
    return post_on_mpi(exchange, host, receive);
}

cohort_status host_exchange_start(struct host_exchange *exchange, struct host *host,
                                  const struct transfers *list, enum context context,
                                  const struct packer *packer, bool is_deferred)
{
    exchange->packer = packer;
    exchange->count = exchange->finished = 0;
    TRY(buffer_reserve(&exchange->receives, (size_t)list->count * sizeof(struct receive)));
    for (int i = 0; i < list->count; i++)
        TRY(start_one(exchange, host, &list->items[i], context));
    return is_deferred ? post_the_rest(exchange, host) : COHORT_OK;
}

/* ---- Finishing ---- */

static cohort_status take_offer(const struct host *host, const struct transfer *transfer,
                                const struct entry *entry)
{
    const struct offer *offer = offer_in(entry);
    const char *data = allocations_resolve(host->shm.allocations, offer->address);
    const size_t bytes = offer->bytes;
    if (data && bytes == transfer->bytes)
        copy_bytes(transfer->data, data, bytes);
    offer_finish(entry);
    if (!data)
        return FAIL(COHORT_ERR_ARGUMENT, "rank %d sent from memory that cohort_free has freed",
                    transfer->peer);
    return bytes == transfer->bytes ? COHORT_OK
                                    : fail_for_size(transfer->peer, bytes, transfer->bytes);
}

static cohort_status take_from_link(struct host_exchange *exchange, const struct host *host,
                                    const struct receive *receive, const struct entry *entry)
{
    const struct transfer *transfer = &receive->transfer;
    const char *data = link_data(&receive->link->from, entry);
    const bool is_whole = entry->bytes == transfer->bytes;
    if (receive->posted.count)
        TRY(pending_cancel(&exchange->pending, receive->posted));
    if (UNLIKELY(entry_is_offer(entry)) && !exchange->packer)
        return take_offer(host, transfer, entry);
    if (exchange->packer)
        return exchange->packer->unpack(exchange->packer, transfer, data, is_whole);
    if (!is_whole)
        return fail_for_size(transfer->peer, entry->bytes, transfer->bytes);
    copy_bytes(transfer->data, data, transfer->bytes);
    return COHORT_OK;
}

static cohort_status take_from_mpi(struct host_exchange *exchange, const struct host *host,
                                   struct receive *receive, bool *done)
{
    const struct transfer *transfer = &receive->transfer;
    const struct packer *packer = exchange->packer;
    TRY(post_on_mpi(exchange, host, receive));
    const cohort_status status =
        pending_test_some(&exchange->pending, &receive->posted, host->mpi.waiter, done);
    if (packer && (status == COHORT_ERR_MISMATCH || (status == COHORT_OK && *done)))
        TRY(packer->unpack(packer, transfer, transfer->data, status == COHORT_OK));
    TRY(status);
    return *done ? pending_add_trailer_if_due(&exchange->pending, transfer, host->messages.comm,
                                              host->mpi.waiter)
                 : COHORT_OK;
}

static void close_entry(const struct host_exchange *exchange, const struct host *host,
                        const struct receive *receive, const struct entry *entry)
{
    const struct transfer *transfer = &receive->transfer;
    const int tag = shown_tag(exchange, transfer);
    if (UNLIKELY(entry->tag != tag) && entry->tag != NO_TAG && tag != NO_TAG)
        host->messages.note_other_tag(host->messages.context, transfer, entry->tag);
    struct transport_choice *choice = choice_for(exchange, host, receive->link, transfer->bytes);
    receive->link->came_by_mpi = !entry->offset;
    if (choice && transfer->peer < host->layout->rank) {
        choice->answers = MAX_ANSWERS;
        choice->answers_by_mpi = !entry->offset;
    }
    link_release(&receive->link->from, entry);
}

static cohort_status test_receive(struct host_exchange *exchange, struct host *host,
                                  struct receive *receive, bool *done)
{
    const struct entry *entry = NULL;
    const enum arrival arrival =
        receive->link ? link_find(&receive->link->from, receive->number, &entry) : ARRIVAL_DIVERTED;
    *done = arrival == ARRIVAL_HERE &&
            (!entry_is_offer(entry) || offer_close(entry, OFFER_BEING_TAKEN));
    if (arrival == ARRIVAL_AWAITED && exchange->needs_mpi)
        waiter_drive_mpi(host->mpi.waiter);
    if (arrival == ARRIVAL_AWAITED || arrival == ARRIVAL_FAILED)
        return arrival == ARRIVAL_AWAITED ? COHORT_OK : COHORT_ERR_MEMORY;
    TRY(*done ? take_from_link(exchange, host, receive, entry)
              : take_from_mpi(exchange, host, receive, done));
    /* The ring may have been made just now, before the message was diverted. */
    if (*done && arrival == ARRIVAL_UNKNOWN &&
        link_find(&receive->link->from, receive->number, &entry) == ARRIVAL_FAILED)
        return COHORT_ERR_MEMORY;
    if (*done && entry)
        close_entry(exchange, host, receive, entry);
    return COHORT_OK;
}

/* It waits about as long as MPI would take, so that giving up costs at most that again. */
static cohort_status test_offer(struct host_exchange *exchange, struct host *host,
                                struct offered *offered, bool *done)
{
    static const double least_patience = 100e-6, bytes_per_second = 2e9;
    const enum offer_state state = offer_look(offered->entry, offered->number);
    *done = state == OFFER_TAKEN;
    if (state != OFFER_OPEN)
        return COHORT_OK;
    const double now = clock_seconds();
    if (offered->deadline == 0)
        offered->deadline =
            now + least_patience + (double)offered->transfer.bytes / bytes_per_second;
    *done = now > offered->deadline && offer_close(offered->entry, OFFER_WITHDRAWN);
    return *done ? send_by_mpi(exchange, host, &offered->transfer, offered->mpi_tag) : COHORT_OK;
}

static void finish(struct host_exchange *exchange, struct waiter *waiter)
{
    const struct trial trial = exchange->trial;
    if (trial.autotuner)
        autotuner_note(trial.autotuner, TRANSPORT_COUNT,
                       (clock_seconds() - trial.start) / trial.bytes);
    exchange->trial.autotuner = NULL;
    exchange->count = exchange->finished = exchange->offer_count = exchange->closed_offers = 0;
    exchange->needs_mpi = false;
    buffer_trim(&exchange->receives, KEPT_ENTRIES * sizeof(struct receive));
    waiter->peer = -1;
}

cohort_status host_exchange_test(struct host_exchange *exchange, struct host *host, bool *done)
{
    struct waiter *waiter = host->mpi.waiter;
    for (; exchange->finished < exchange->count; exchange->finished++) {
        struct receive *receive = &receives_of(exchange)[exchange->finished];
        TRY(test_receive(exchange, host, receive, done));
        waiter->peer = receive->transfer.peer;
        if (!*done)
            return COHORT_OK;
        waiter_note_progress(waiter);
    }
    for (; exchange->closed_offers < exchange->offer_count; exchange->closed_offers++) {
        struct offered *offered = (struct offered *)exchange->offers.data + exchange->closed_offers;
        TRY(test_offer(exchange, host, offered, done));
        waiter->peer = offered->transfer.peer;
        if (!*done)
            return COHORT_OK;
        waiter_note_progress(waiter);
    }
    *done = true;
    if (exchange->pending.count)
        TRY(pending_test(&exchange->pending, waiter, done));
    if (*done)
        finish(exchange, waiter);
    return COHORT_OK;
}

cohort_status host_exchange_wait(struct host_exchange *exchange, struct host *host)
{
    enum { POLLS_BEFORE_POSTING = 1024 };
    struct waiter *waiter = host->mpi.waiter;
    bool has_posted = false;
    for (struct wait wait = {0};;) {
        bool done = false;
        TRY(host_exchange_test(exchange, host, &done));
        if (done)
            return COHORT_OK;
        /* The peer that this rank waits for may itself wait for one that has diverted a send. */
        if (!has_posted && (wait.polls > POLLS_BEFORE_POSTING || waiter->oversubscribed)) {
            TRY(post_the_rest(exchange, host));
            has_posted = true;
        }
        TRY(waiter_pause_after_test(waiter, &wait));
    }
}

void host_exchange_free(struct host_exchange *exchange)
{
    pending_free(&exchange->pending);
    buffer_free(&exchange->receives);
    buffer_free(&exchange->offers);
    *exchange = (struct host_exchange){0};
}

enum route host_exchange_route(const struct host *host, const struct transfers *list)
{
    for (int i = 0; i < list->count; i++)
        if (links_reach(&host->links, list->items[i].peer) &&
            (list->items[i].bytes <= host->thresholds->link ||
             (host->shm.allocations && address_to_offer(host, &list->items[i]).number)))
            return ROUTE_SHM;
    return ROUTE_MPI;
}
