#include "tools/run/listener.h"

#include "base/error.h"
#include "launch/network.h"
#include "tools/run/support.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

static bool is_usable(int socket)
{
    return socket >= 0 && fcntl(socket, F_SETFL, O_NONBLOCK) == 0;
}

cohort_status listener_open(struct listener *listener, enum extent extent)
{
    int port = 0;
    const int socket =
        extent == ON_OTHER_HOSTS ? network_listen(&port) : network_listen_on_loopback(&port);
    if (!is_usable(socket))
        return FAIL(COHORT_ERR_LAUNCH, "cannot listen for the ranks: %s", strerror(errno));
    *listener = (struct listener){.sockets = {socket, -1}, .port = port, .widen_at = INFINITY};
    if (extent == PROBABLY_ON_THIS_HOST)
        listener->widen_at = clock_seconds() + LISTENER_PATIENCE_SECONDS;
    return COHORT_OK;
}

void listener_learn(struct listener *listener, bool on_one_host)
{
    if (!isinf(listener->widen_at))
        listener->widen_at = on_one_host ? INFINITY : clock_seconds();
}

int listener_tick(struct listener *listener, int milliseconds)
{
    if (isinf(listener->widen_at))
        return milliseconds;
    const int left = (int)ceil(1000 * (listener->widen_at - clock_seconds()));
    if (left > 0)
        return milliseconds < 0 || left < milliseconds ? left : milliseconds;
    listener->widen_at = INFINITY;
    listener->sockets[1] = network_listen_beyond_loopback(listener->port);
    if (!is_usable(listener->sockets[1]))
        say("warning: cannot listen for ranks on other hosts: %s", strerror(errno));
    return milliseconds;
}

void listener_close(struct listener *listener)
{
    for (int i = 0; i < LISTENER_SOCKETS; i++)
        if (listener->sockets[i] >= 0)
            close(listener->sockets[i]);
    *listener = (struct listener){.sockets = {-1, -1}, .widen_at = INFINITY};
}
