#include "tools/run/allocation.h"

#include "base/number.h"
#include "launch/launcher.h"
#include "launch/network.h"

#include <stdlib.h>
#include <string.h>

bool allocation_exists(void)
{
    return number_of(getenv("SLURM_JOB_ID")) >= 0;
}

struct hosts allocation_nodes(void)
{
    const char *list = getenv("SLURM_JOB_NODELIST");
    struct hosts nodes = {0};
    if (list && hosts_add_list(&nodes, list) != COHORT_OK)
        hosts_free(&nodes);
    return nodes;
}

static const char *this_node(void)
{
    const char *name = getenv("SLURMD_NODENAME");
    return name ? name : this_host();
}

static bool is_this_node(const char *name)
{
    return strcmp(name, this_node()) == 0 || names_this_host(name);
}

/* The nodes by their names without a domain. */
struct short_names {
    struct hosts names;
    int *node; /* by name; -1 where several nodes share it */
};

static struct short_names shorten(const struct hosts *nodes)
{
    struct short_names all = {.node = must(calloc((size_t)nodes->count + 1, sizeof *all.node))};
    for (int node = 0; node < nodes->count; node++) {
        char *name = without_domain(nodes->at[node].name);
        const int known = all.names.count;
        const int index = hosts_intern(&all.names, name);
        all.node[index] = index == known ? node : -1;
        free(name);
    }
    return all;
}

/* A name that matches no node is left for srun to judge. */
static const char *slurms_name(const struct hosts *nodes, const struct short_names *short_names,
                               const char *host)
{
    const bool here = network_is_loopback(host) && hosts_find(nodes, host) < 0;
    const char *name = here ? this_node() : host;
    int node = hosts_find(nodes, name);
    if (node < 0) {
        char *short_name = without_domain(name);
        const int index = hosts_find(&short_names->names, short_name);
        node = index < 0 ? -1 : short_names->node[index];
        free(short_name);
    }
    return node < 0 ? host : nodes->at[node].name;
}

int allocation_rename(const struct hosts *nodes, struct plan *plan)
{
    struct short_names short_names = shorten(nodes);
    struct hosts used = {0};
    for (int host = 0; host < plan->hosts.count; host++) {
        plan_rename(plan, host, slurms_name(nodes, &short_names, plan->hosts.at[host]));
        hosts_intern(&used, plan->hosts.at[host]);
    }
    const int count = used.count;
    hosts_free(&used);
    hosts_free(&short_names.names);
    free(short_names.node);
    return count;
}

bool allocation_stays_here(const struct hosts *nodes, const struct plan *plan)
{
    if (plan->hosts.count == 0)
        return nodes->count == 1 && is_this_node(nodes->at[0].name);
    for (int host = 0; host < plan->hosts.count; host++)
        if (!is_this_node(plan->hosts.at[host]))
            return false;
    return true;
}

static bool ranks_fit(const struct hosts *nodes, const struct plan *plan, int ranks, int cpus_each)
{
    struct slurm_counts counts = {.rest = getenv("SLURM_JOB_CPUS_PER_NODE")};
    if (!counts.rest)
        return true;
    int *planned = must(calloc((size_t)nodes->count + 1, sizeof *planned));
    for (int host = 0; host < plan->hosts.count; host++) {
        const int node = hosts_find(nodes, plan->hosts.at[host]);
        if (node >= 0)
            planned[node] += plan->shares[host];
    }
    long long room = 0;
    bool fit = true;
    for (int node = 0, cpus = 0; (cpus = launcher_next_count(&counts)) >= 0; node++) {
        room += cpus / cpus_each;
        fit &= node >= nodes->count || planned[node] <= cpus / cpus_each;
    }
    free(planned);
    return fit && ranks <= room;
}

int allocation_cpus_per_task(const struct hosts *nodes, const struct plan *plan, int ranks)
{
    const int cpus = number_of(getenv("SLURM_CPUS_PER_TASK"));
    const bool usable = cpus > 0 && !getenv("SRUN_CPUS_PER_TASK");
    return usable && ranks_fit(nodes, plan, ranks, cpus) ? cpus : -1;
}
