#include "tools/run/address.h"

#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void address_at(int connection, enum connection_end end, char address[ADDRESS_CAPACITY])
{
    struct sockaddr_storage storage = {0};
    struct sockaddr *endpoint = (struct sockaddr *)&storage;
    socklen_t size = sizeof storage;
    if (end == NEAR_END)
        getsockname(connection, endpoint, &size);
    else
        getpeername(connection, endpoint, &size);
    network_spell(endpoint, address);
}

/* Looks `host` up, for an address that other hosts might reach: IPv4 first, and never loopback. */
static bool resolve(const char *host, char address[ADDRESS_CAPACITY])
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    if (getaddrinfo(host, NULL, &hints, &found) != 0)
        return false;
    int family = AF_UNSPEC;
    for (const struct addrinfo *each = found; each && family != AF_INET; each = each->ai_next) {
        char candidate[ADDRESS_CAPACITY];
        if (each->ai_family == family || !network_spell(each->ai_addr, candidate) ||
            network_is_loopback(candidate))
            continue;
        memcpy(address, candidate, ADDRESS_CAPACITY);
        family = each->ai_family;
    }
    freeaddrinfo(found);
    return family != AF_UNSPEC;
}

/* This host's address on the route to the address `peer`. Connecting a datagram socket only chooses
 * a route, whatever the port, and sends nothing. */
static bool address_towards(const char *peer, char address[ADDRESS_CAPACITY])
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_DGRAM};
    struct addrinfo *target = NULL;
    if (getaddrinfo(peer, "65535", &hints, &target) != 0)
        return false;
    address[0] = '\0';
    const int probe = socket(target->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (probe >= 0) {
        if (connect(probe, target->ai_addr, target->ai_addrlen) == 0)
            address_at(probe, NEAR_END, address);
        close(probe);
    }
    freeaddrinfo(target);
    return address[0];
}

static bool ask_slurm(const char *node, char address[ADDRESS_CAPACITY])
{
    static const char key[] = "NodeAddr=";
    char *description = output_of((const char *[]){"scontrol", "show", "node", node, NULL});
    char *value = description ? strstr(description, key) : NULL;
    if (value)
        value[strcspn(value, " \n")] = '\0';
    const bool found = value && resolve(value + strlen(key), address);
    free(description);
    return found;
}

/* Thousands of ranks may ask at once, so Slurm's controller comes last. */
static bool address_of(const struct identity *identity, int node, char address[ADDRESS_CAPACITY])
{
    const char *name = identity->map.addresses.at[node];
    const bool in_task = identity->launcher.is_slurm && getenv("SLURM_TASK_PID");
    return resolve(name, address) || (in_task && ask_slurm(name, address));
}

bool address_of_master(const struct identity *identity, char address[ADDRESS_CAPACITY])
{
    const struct framework_job *job = &identity->job;
    const struct node_map *map = &identity->map;
    if (job->local_size == job->size) {
        if (!resolve(map->addresses.at[0], address))
            snprintf(address, ADDRESS_CAPACITY, LOOPBACK);
        return true;
    }
    if (address_of(identity, 0, address))
        return true;
    char peer[ADDRESS_CAPACITY];
    const bool on_that_node = job->rank < map->size && map->node_of[job->rank] == 0;
    return on_that_node && map->names.count > 1 && address_of(identity, 1, peer) &&
           address_towards(peer, address);
}
