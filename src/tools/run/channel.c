#include "tools/run/channel.h"

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "launch/network.h"
#include "tools/run/listener.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

enum { RETRY_MILLISECONDS = 100 };

cohort_status channel_invite(int port, char token[TOKEN_CAPACITY])
{
    unsigned long long secret[2];
    if (getrandom(secret, sizeof secret, 0) != sizeof secret)
        return FAIL(COHORT_ERR_LAUNCH, "cannot make a secret for the ranks: %s", strerror(errno));
    snprintf(token, TOKEN_CAPACITY, "%016llx%016llx", secret[0], secret[1]);

    char buffer[2 * HOST_CAPACITY + sizeof(struct addresses)];
    struct text contact = TEXT_OVER(buffer);
    text_add(&contact, "%s %d %s", token, port, this_host());
    const struct addresses addresses = network_addresses();
    for (int i = 0; i < addresses.count; i++)
        text_add(&contact, " %s", addresses.at[i]);
    setenv(CONTACT_VARIABLE, buffer, 1);
    return COHORT_OK;
}

/* An address that drops packets must not hold up the next one for long. One that refuses is tried
 * for `seconds`. */
static int connect_to_any(const struct addresses *addresses, int port, int seconds)
{
    static const int milliseconds[] = {500, 4000, 16000};
    const double deadline = clock_seconds() + seconds;
    int connection = -1;
    for (size_t pass = 0; pass < COUNT_OF(milliseconds) && connection < 0;) {
        bool refused = false;
        for (int i = 0; i < addresses->count && connection < 0; i++) {
            connection = network_connect(addresses->at[i], port, milliseconds[pass]);
            refused |= connection < 0 && errno == ECONNREFUSED;
        }
        if (connection < 0 && refused && clock_seconds() < deadline)
            poll(NULL, 0, RETRY_MILLISECONDS);
        else
            pass++;
    }
    return connection;
}

static cohort_status connect_to_supervisor(struct channel *channel, char *contact)
{
    snprintf(channel->message.token, TOKEN_CAPACITY, "%s", strsep(&contact, " "));
    const int port = number_of(strsep(&contact, " "));
    const char *host = strsep(&contact, " ");
    if (!host || port < 0)
        return FAIL(COHORT_ERR_LAUNCH,
                    CONTACT_VARIABLE " has a value that cohort-run did not give it; unset it");
    const bool same_host = strcmp(host, this_host()) == 0;
    struct addresses addresses = {.count = same_host, .at = {LOOPBACK}};
    while (contact && addresses.count < MAX_ADDRESSES)
        snprintf(addresses.at[addresses.count++], ADDRESS_CAPACITY, "%s", strsep(&contact, " "));
    errno = ENETUNREACH;
    /* The supervisor may not have opened its port to the network yet. */
    channel->socket =
        connect_to_any(&addresses, port, same_host ? 0 : 2 * LISTENER_PATIENCE_SECONDS);
    if (channel->socket < 0)
        return FAIL(
            COHORT_ERR_LAUNCH,
            "%s cannot reach cohort-run at port %d of %s: %s\n  Where a firewall is in the "
            "way, start the job as `srun cohort-run PROGRAM` or `mpirun cohort-run PROGRAM`.",
            this_host(), port, host, strerror(errno));
    return COHORT_OK;
}

/* Takes nothing beyond the newline, since an order to stop may follow. The caller frees it. */
static char *receive_line(int socket)
{
    char *line = NULL;
    for (size_t length = 0;;) {
        line = must(realloc(line, length + BUFSIZ));
        ssize_t got = recv(socket, line + length, BUFSIZ, MSG_PEEK);
        const char *end = got > 0 ? memchr(line + length, '\n', (size_t)got) : NULL;
        if (got > 0)
            got = recv(socket, line + length, (size_t)(end ? end + 1 - (line + length) : got),
                       MSG_WAITALL);
        if (got <= 0) {
            free(line);
            return NULL;
        }
        length += (size_t)got;
        if (end) {
            line[length - 1] = '\0';
            return line;
        }
    }
}

cohort_status channel_join(struct channel *channel, int rank, struct node_map *map,
                           int *master_port)
{
    *channel = (struct channel){.socket = -1, .message.about.rank = rank};
    snprintf(channel->message.about.host, HOST_CAPACITY, "%s", this_host());
    const char *variable = getenv(CONTACT_VARIABLE);
    if (!variable)
        return COHORT_OK;
    char *contact = must(strdup(variable));
    unsetenv(CONTACT_VARIABLE);
    const cohort_status status = connect_to_supervisor(channel, contact);
    free(contact);
    TRY(status);

    channel->message.free_port = rank == 0 ? network_free_port() : 0;
    const struct launcher launcher = launcher_detect();
    channel->message.on_one_host = launcher.local_size == launcher.size;
    channel_send(channel, MESSAGE_HELLO);
    char *welcome = receive_line(channel->socket);
    char *rest = welcome;
    *master_port = number_of(strsep(&rest, " "));
    const bool understood = rest && node_map_from_text(map, rest);
    map->source = "the ranks' meeting";
    free(welcome);
    return understood ? COHORT_OK
                      : FAIL(COHORT_ERR_LAUNCH, "cohort-run -n stopped, or lost its connection to "
                                                "this rank, before all the ranks had started");
}

void channel_send(struct channel *channel, enum message_kind kind)
{
    channel->message.kind = (int)kind;
    if (channel->socket >= 0)
        send(channel->socket, &channel->message, sizeof channel->message, MSG_NOSIGNAL);
}

void channel_await_close(const struct channel *channel)
{
    char order = 0;
    while (channel->socket >= 0 && read(channel->socket, &order, 1) > 0)
        continue;
}
