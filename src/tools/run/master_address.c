#include "tools/run/master_address.h"

#include <stdlib.h>
#include <string.h>

static bool ask_slurm(const char *node, char address[ADDRESS_CAPACITY])
{
    static const char key[] = "NodeAddr=";
    char *description = output_of((const char *[]){"scontrol", "show", "node", node, NULL});
    char *value = description ? strstr(description, key) : NULL;
    if (value)
        value[strcspn(value, " \n")] = '\0';
    const bool found = value && network_resolve(value + strlen(key), address);
    free(description);
    return found;
}

/* Thousands of ranks may ask at once, so Slurm's controller comes last. */
static bool address_of(const struct identity *identity, int node, char address[ADDRESS_CAPACITY])
{
    const char *name = identity->map.addresses.at[node];
    const bool in_task = identity->launcher.is_slurm && getenv("SLURM_TASK_PID");
    return network_resolve(name, address) || (in_task && ask_slurm(name, address));
}

bool master_address_learn(const struct identity *identity, char address[ADDRESS_CAPACITY])
{
    const struct framework_job *job = &identity->job;
    const struct node_map *map = &identity->map;
    if (job->local_size == job->size) {
        if (!network_resolve(map->addresses.at[0], address))
            snprintf(address, ADDRESS_CAPACITY, LOOPBACK);
        return true;
    }
    if (address_of(identity, 0, address))
        return true;
    char peer[ADDRESS_CAPACITY];
    const bool on_that_node = job->rank < map->size && map->node_of[job->rank] == 0;
    return on_that_node && map->names.count > 1 && address_of(identity, 1, peer) &&
           network_address_towards(peer, address);
}
