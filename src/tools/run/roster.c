#include "tools/run/roster.h"

#include "base/error.h"
#include "tools/run/address.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_STRANGERS = 64, OWN_FILES = 32 };

cohort_status roster_open(struct roster *roster, int size, enum extent extent)
{
    *roster = (struct roster){.size = size, .capacity = size + MAX_STRANGERS};
    struct rlimit files = {0};
    const rlim_t needed = (rlim_t)roster->capacity + OWN_FILES;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < needed) {
        files.rlim_cur = needed;
        if (setrlimit(RLIMIT_NOFILE, &files) != 0)
            return FAIL(
                COHORT_ERR_LAUNCH,
                "%d ranks need %lu open files, but the limit is %lu; raise it with ulimit -Hn, or "
                "start the job as `srun cohort-run PROGRAM` or `mpirun cohort-run PROGRAM`",
                size, (unsigned long)needed, (unsigned long)files.rlim_max);
    }
    TRY(listener_open(&roster->listener, extent));
    TRY(channel_invite(roster->listener.port, roster->token));
    roster->clients = must(calloc((size_t)roster->capacity, sizeof *roster->clients));
    roster->by_rank = must(calloc((size_t)size, sizeof(struct client *)));
    return COHORT_OK;
}

static void drop(struct roster *roster, struct client *client)
{
    close(client->socket);
    client->socket = -1;
    if (client->rank < 0 || client->clean)
        return;
    roster->busy--;
    if (!roster->lost)
        roster->first_loss = client->message.about;
    roster->lost = true;
}

/* When the roster is full, a connection that has not said hello gives way. Returns whether
 * another may be admitted before those that are open have been heard. */
static bool admit(struct roster *roster, int listener)
{
    const int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (socket < 0)
        return false;
    int place = roster->count;
    if (place < roster->capacity) {
        roster->count++;
    } else {
        static int turn;
        do
            place = turn = (turn + 1) % roster->count;
        while (roster->clients[place].rank >= 0);
        if (roster->clients[place].socket >= 0)
            drop(roster, &roster->clients[place]);
    }
    roster->clients[place] = (struct client){.socket = socket, .rank = -1};
    return roster->count < roster->capacity;
}

static bool is_here(const struct client *client)
{
    return strcmp(client->message.about.host, this_host()) == 0;
}

/* A node's address is the one that it is known to be reached by: the far end of its connection, or
 * for this host the near end of a remote rank's. */
static char *describe_job(const struct roster *roster)
{
    const struct client *const *by_rank = roster->by_rank;
    char here[ADDRESS_CAPACITY] = LOOPBACK;
    for (int rank = 0; rank < roster->size; rank++)
        if (!is_here(by_rank[rank]))
            address_at(by_rank[rank]->socket, NEAR_END, here);
    struct node_map map = {0};
    for (int rank = 0; rank < roster->size; rank++) {
        char far[ADDRESS_CAPACITY];
        address_at(by_rank[rank]->socket, FAR_END, far);
        node_map_add(&map, by_rank[rank]->message.about.host, is_here(by_rank[rank]) ? here : far,
                     1);
    }
    char *nodes = node_map_to_text(&map);
    char *line = formatted("%d %s\n", by_rank[0]->message.free_port, nodes);
    free(nodes);
    node_map_free(&map);
    return line;
}

static void tell_ranks(const struct roster *roster, const char *text)
{
    for (int i = 0; i < roster->count; i++)
        if (roster->clients[i].rank >= 0 && roster->clients[i].socket >= 0)
            write_all(roster->clients[i].socket, text, strlen(text));
}

static bool is_expected(const struct roster *roster, const struct message *message)
{
    const int rank = message->about.rank;
    return memcmp(message->token, roster->token, TOKEN_CAPACITY) == 0 &&
           message->kind == MESSAGE_HELLO && rank >= 0 && rank < roster->size &&
           !roster->by_rank[rank];
}

static void greet(struct roster *roster, struct client *client)
{
    if (!is_expected(roster, &client->message)) {
        drop(roster, client);
        return;
    }
    client->rank = client->message.about.rank;
    roster->by_rank[client->rank] = client;
    roster->busy++;
    listener_learn(&roster->listener, client->message.on_one_host);
    if (++roster->arrived < roster->size)
        return;
    listener_close(&roster->listener);
    char *welcome = describe_job(roster);
    tell_ranks(roster, welcome);
    free(welcome);
}

static void note_failure(struct roster *roster, const struct failure *failure)
{
    const double began_at = clock_seconds() - failure->age;
    if (roster->failed && roster->failed_at <= began_at)
        return;
    roster->first_failure = *failure;
    roster->failed_at = began_at;
    roster->failed = true;
}

static void receive(struct roster *roster, struct client *client)
{
    struct message *message = &client->message;
    const ssize_t got = recv(client->socket, (char *)message + client->received,
                             sizeof *message - client->received, MSG_DONTWAIT);
    if (got == 0 || (got < 0 && errno != EAGAIN))
        drop(roster, client);
    if (got <= 0 || (client->received += (size_t)got) < sizeof *message)
        return;
    client->received = 0;
    if (client->rank < 0) {
        greet(roster, client);
    } else if (message->kind == MESSAGE_FAILED) {
        note_failure(roster, &message->about);
    } else if (message->kind == MESSAGE_CLEAN) {
        client->clean = true;
        roster->busy--;
    }
}

void roster_serve(struct roster *roster, int other, int milliseconds)
{
    milliseconds = listener_tick(&roster->listener, milliseconds);
    const int *listeners = roster->listener.sockets;
    const int count = roster->count;
    const size_t total = (size_t)count + LISTENER_SOCKETS + 1;
    struct pollfd *watched = must(calloc(total, sizeof *watched));
    for (int i = 0; i < count; i++)
        watched[i] = (struct pollfd){.fd = roster->clients[i].socket, .events = POLLIN};
    for (int i = 0; i < LISTENER_SOCKETS; i++)
        watched[count + i] = (struct pollfd){.fd = listeners[i], .events = POLLIN};
    watched[total - 1] = (struct pollfd){.fd = other, .events = POLLIN};
    poll(watched, total, milliseconds);
    for (int i = 0; i < count; i++)
        if (watched[i].revents)
            receive(roster, &roster->clients[i]);
    for (int i = 0; i < LISTENER_SOCKETS; i++)
        while (watched[count + i].revents && listeners[i] >= 0 && admit(roster, listeners[i]))
            continue;
    free(watched);
}

void roster_order_stop(const struct roster *roster)
{
    tell_ranks(roster, "!");
}

void roster_release(const struct roster *roster)
{
    for (int i = 0; i < roster->count; i++)
        if (roster->clients[i].socket >= 0)
            shutdown(roster->clients[i].socket, SHUT_WR);
}

void roster_close(struct roster *roster)
{
    for (int i = 0; i < roster->count; i++)
        if (roster->clients[i].socket >= 0)
            close(roster->clients[i].socket);
    listener_close(&roster->listener);
    free(roster->clients);
    free(roster->by_rank);
}
