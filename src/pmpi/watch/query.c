#include "pmpi/watch/query.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "launch/network.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum { ADDRESSES_PER_NODE = 8 };
/* The answers to this many fit a socket's buffer. */
enum { QUESTIONS_IN_FLIGHT = 32 };
static const double window_seconds = 0.005, retry_seconds = 0.1;

struct packet {
    uint64_t secret; /* the job's; any other packet is dropped */
    uint64_t ticket;
    int target; /* two nodes may have the same private address */
    int index;
    bool is_answer;
    struct question question;
    union answer answer;
};

static struct {
    int socket;
    uint64_t secret, tickets;
    const struct layout *layout;
    in_port_t *ports;                           /* by rank */
    in_addr_t (*addresses)[ADDRESSES_PER_NODE]; /* by node */
    query_responder *responder;
    _Atomic bool is_interrupted;
} query = {.socket = -1};

/* ---- Opening and closing ---- */

/* A job on one node cannot be reached from outside. */
static cohort_status open_socket(in_port_t *port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_addr = {htonl(query.layout->node_count > 1 ? INADDR_ANY : INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    query.socket = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (query.socket < 0 || bind(query.socket, (struct sockaddr *)&address, size) != 0 ||
        getsockname(query.socket, (struct sockaddr *)&address, &size) != 0 ||
        getentropy(&query.secret, sizeof query.secret) != 0)
        return FAIL(COHORT_ERR_LAUNCH, "could not open a UDP port: %s", strerror(errno));
    *port = address.sin_port;
    return COHORT_OK;
}

static void list_own_addresses(in_addr_t *list)
{
    const struct addresses found = network_addresses();
    for (int i = 0, count = 0; i < found.count && count < ADDRESSES_PER_NODE; i++)
        count += inet_pton(AF_INET, found.at[i], &list[count]) == 1;
}

cohort_status query_open(query_responder *responder)
{
    const struct layout *layout = query.layout = layer.layout;
    in_port_t port = 0;
    query.responder = responder;
    TRY(error_agree(open_socket(&port), MPI_COMM_WORLD));
    query.ports = layer_allocate((size_t)layout->size, sizeof port);
    query.addresses = layer_allocate((size_t)layout->node_count, sizeof *query.addresses);
    TRY_MPI(MPI_Bcast, &query.secret, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    TRY_MPI(MPI_Allgather, &port, 1, MPI_UINT16_T, query.ports, 1, MPI_UINT16_T, MPI_COMM_WORLD);
    if (layout->local_rank == 0 && layout->node_count > 1)
        list_own_addresses(query.addresses[layout->node]);
    TRY_MPI(MPI_Allreduce, MPI_IN_PLACE, query.addresses, layout->node_count * ADDRESSES_PER_NODE,
            MPI_UINT32_T, MPI_BOR, MPI_COMM_WORLD);
    memset(query.addresses[layout->node], 0, sizeof *query.addresses);
    query.addresses[layout->node][0] = htonl(INADDR_LOOPBACK);
    return COHORT_OK;
}

void query_close(void)
{
    if (query.socket >= 0)
        close(query.socket);
    free(query.ports);
    free(query.addresses);
}

/* ---- Packets ---- */

/* To each of its node's addresses, since it is not known which of them can be reached. */
static void send_question(const struct packet *packet)
{
    const in_addr_t *addresses = query.addresses[query.layout->node_of[packet->target]];
    for (int i = 0; i < ADDRESSES_PER_NODE && addresses[i]; i++) {
        const struct sockaddr_in to = {.sin_family = AF_INET,
                                       .sin_port = query.ports[packet->target],
                                       .sin_addr = {addresses[i]}};
        sendto(query.socket, packet, offsetof(struct packet, answer), MSG_DONTWAIT,
               (const struct sockaddr *)&to, sizeof to);
    }
}

void query_interrupt(void)
{
    query.is_interrupted = true;
    send_question(&(struct packet){.target = query.layout->rank});
}

bool query_is_interrupted(void)
{
    return query.is_interrupted;
}

/* Answers questions until an answer comes. False if none has by then. */
static bool receive_answer(struct packet *packet, double until)
{
    for (double left = 0; !query.is_interrupted && (left = until - clock_seconds()) > 0;) {
        struct sockaddr_in from;
        socklen_t size = sizeof from;
        if (poll(&(struct pollfd){query.socket, POLLIN, 0}, 1, (int)(1e3 * left) + 1) <= 0 ||
            recvfrom(query.socket, packet, sizeof *packet, MSG_DONTWAIT, (struct sockaddr *)&from,
                     &size) < (ssize_t)offsetof(struct packet, answer) ||
            packet->secret != query.secret)
            continue;
        if (packet->is_answer)
            return true;
        if (packet->target != query.layout->rank)
            continue;
        packet->is_answer = true;
        const size_t bytes = query.responder(&packet->question, packet->ticket, &packet->answer);
        sendto(query.socket, packet, offsetof(struct packet, answer) + bytes, MSG_DONTWAIT,
               (struct sockaddr *)&from, size);
    }
    return false;
}

void query_serve(double seconds)
{
    struct packet late;
    for (const double until = clock_seconds() + seconds; receive_answer(&late, until);)
        continue;
}

/* ---- Asking ---- */

struct survey {
    struct packet question;
    int count;
    bool *has_answered;
    int missing; /* 0 once the listener has heard enough */
    query_listener *listener;
    void *context;
};

/* Listens until no more than `missing` answers are outstanding, or for `seconds`. */
static void listen_for(struct survey *asked, int missing, double seconds)
{
    struct packet packet;
    for (const double until = clock_seconds() + seconds;
         asked->missing > missing && receive_answer(&packet, until);) {
        if (packet.ticket != asked->question.ticket || packet.index < 0 ||
            packet.index >= asked->count || asked->has_answered[packet.index])
            continue;
        asked->has_answered[packet.index] = true;
        asked->missing =
            asked->listener(asked->context, packet.index, &packet.answer) ? asked->missing - 1 : 0;
    }
}

static void ask_the_missing(struct survey *asked, const int *ranks)
{
    for (int i = 0, in_flight = 0; i < asked->count && asked->missing > 0; i++) {
        if (asked->has_answered[i])
            continue;
        asked->question.index = i;
        asked->question.target = ranks[i];
        send_question(&asked->question);
        if (++in_flight % QUESTIONS_IN_FLIGHT == 0)
            listen_for(asked,
                       asked->missing > QUESTIONS_IN_FLIGHT ? asked->missing - QUESTIONS_IN_FLIGHT
                                                            : 0,
                       window_seconds);
    }
    listen_for(asked, 0, retry_seconds);
}

void query_ask(const struct question *question, const int *ranks, int count, double patience,
               query_listener *listener, void *context)
{
    const uint64_t ticket = ++query.tickets << 32 | (uint64_t)query.layout->rank;
    struct survey asked = {{query.secret, ticket, .question = *question},
                           count,
                           layer_allocate((size_t)count + 1, sizeof(bool)),
                           count,
                           listener,
                           context};
    /* By rounds, not by the clock: time for which the job is suspended does not count. */
    for (int round = 0;
         round * retry_seconds < patience && asked.missing > 0 && !query.is_interrupted; round++)
        ask_the_missing(&asked, ranks);
    free(asked.has_answered);
}
