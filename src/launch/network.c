#include "launch/network.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static int close_after_error(int descriptor)
{
    const int error = errno;
    close(descriptor);
    errno = error;
    return -1;
}

bool network_spell(const struct sockaddr *endpoint, char address[ADDRESS_CAPACITY])
{
    static const char mapped[] = "::ffff:"; /* how an IPv6 socket shows an IPv4 peer */
    const socklen_t size =
        endpoint->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    if (getnameinfo(endpoint, size, address, ADDRESS_CAPACITY, NULL, 0, NI_NUMERICHOST) != 0)
        address[0] = '\0';
    else if (strncmp(address, mapped, strlen(mapped)) == 0)
        memmove(address, address + strlen(mapped), strlen(address) - strlen(mapped) + 1);
    return address[0] && strncmp(address, "fe80:", 5) != 0;
}

static void add_family(struct addresses *found, const struct ifaddrs *interface, int family)
{
    for (; interface && found->count < MAX_ADDRESSES; interface = interface->ifa_next) {
        if (!interface->ifa_addr || interface->ifa_addr->sa_family != family ||
            (interface->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
            continue;
        found->count += network_spell(interface->ifa_addr, found->at[found->count]);
    }
}

struct addresses network_addresses(void)
{
    struct addresses found = {0};
    struct ifaddrs *interfaces = NULL;
    if (getifaddrs(&interfaces) == 0) {
        add_family(&found, interfaces, AF_INET);
        add_family(&found, interfaces, AF_INET6);
        freeifaddrs(interfaces);
    }
    return found;
}

static int share_port(int descriptor)
{
    const int on = 1;
    if (descriptor >= 0)
        setsockopt(descriptor, SOL_SOCKET, SO_REUSEPORT, &on, sizeof on);
    return descriptor;
}

/* Port 0 takes a free port. Another is one that this process has on loopback. */
static int bind_to(union endpoint endpoint, int *port)
{
    const sa_family_t family = endpoint.any.sa_family;
    const int bound = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bound < 0)
        return -1;
    const int off = 0;
    if (family == AF_INET6)
        setsockopt(bound, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    if (*port != 0)
        share_port(bound);
    in_port_t *field = family == AF_INET ? &endpoint.v4.sin_port : &endpoint.v6.sin6_port;
    *field = htons((uint16_t)*port);
    socklen_t size = sizeof endpoint;
    if (bind(bound, &endpoint.any, size) != 0 || getsockname(bound, &endpoint.any, &size) != 0)
        return close_after_error(bound);
    *port = ntohs(*field);
    return bound;
}

static int bind_every_address(int *port)
{
    const int bound = bind_to((union endpoint){.v6 = {.sin6_family = AF_INET6}}, port);
    return bound >= 0 ? bound : bind_to((union endpoint){.v4 = {.sin_family = AF_INET}}, port);
}

static int start_listening(int bound)
{
    return bound >= 0 && listen(bound, SOMAXCONN) != 0 ? close_after_error(bound) : bound;
}

int network_listen(int *port)
{
    *port = 0;
    return start_listening(bind_every_address(port));
}

int network_listen_on_loopback(int *port)
{
    const struct sockaddr_in loopback = {.sin_family = AF_INET,
                                         .sin_addr = {htonl(INADDR_LOOPBACK)}};
    *port = 0;
    /* Shared only once it is bound, so that the port is nobody else's. */
    return start_listening(share_port(bind_to((union endpoint){.v4 = loopback}, port)));
}

int network_listen_beyond_loopback(int port)
{
    return start_listening(bind_every_address(&port));
}

int network_free_port(void)
{
    int port = 0;
    const int bound = bind_every_address(&port);
    if (bound < 0)
        return -1;
    close(bound);
    return port;
}

static int connect_within(const struct addrinfo *target, int milliseconds)
{
    const int connection = socket(target->ai_family, target->ai_socktype | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return -1;
    const struct timeval limit = {milliseconds / 1000, milliseconds % 1000 * 1000L};
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    while (connect(connection, target->ai_addr, target->ai_addrlen) != 0 && errno != EISCONN) {
        if (errno == EINPROGRESS || errno == EALREADY)
            errno = ETIMEDOUT;
        if (errno != EINTR)
            return close_after_error(connection);
    }
    return connection;
}

int network_connect(const char *address, int port, int milliseconds)
{
    char service[16];
    snprintf(service, sizeof service, "%d", port);
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    struct addrinfo *target = NULL;
    if (getaddrinfo(address, service, &hints, &target) != 0) {
        errno = EINVAL;
        return -1;
    }
    const int connection = connect_within(target, milliseconds);
    freeaddrinfo(target);
    return connection;
}

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

bool network_is_host_name(const char *name)
{
    const size_t length = strspn(name, ALPHANUMERIC "_-.@");
    return strspn(name, ALPHANUMERIC "_") > 0 && name[length] == '\0' && length < HOST_CAPACITY;
}

bool network_is_numeric(const char *host)
{
    struct in6_addr binary;
    return inet_pton(AF_INET, host, &binary) == 1 || inet_pton(AF_INET6, host, &binary) == 1;
}

bool network_is_loopback(const char *host)
{
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "::1") == 0 ||
           (strncmp(host, "127.", 4) == 0 && network_is_numeric(host));
}

bool network_is_this_host(const char *host)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    if (getaddrinfo(host, NULL, &hints, &found) != 0)
        return false;
    bool ours = false;
    for (const struct addrinfo *each = found; each && !ours; each = each->ai_next) {
        const int probe = socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (probe < 0)
            continue;
        ours = bind(probe, each->ai_addr, each->ai_addrlen) == 0;
        close(probe);
    }
    freeaddrinfo(found);
    return ours;
}
