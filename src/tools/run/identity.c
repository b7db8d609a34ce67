#include "tools/run/identity.h"

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "launch/network.h"
#include "tools/run/address.h"
#include "tools/run/ask_pmix.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/socket.h>

/* Derived ports lie below those that the kernel hands out. The count is prime, so that jobs with
 * neighbouring ids differ for their first STEPS_APART steps. */
enum { FIRST_DERIVED_PORT = 20000, DERIVED_PORTS = 9497, STEPS_APART = 61, TORCH_PORT = 29500 };

/* One number, and where it came from. The first offer that is not -1 stands. */
struct fact {
    int *value;
    const char **source;
};
#define FACT(identity, name) ((struct fact){&(identity)->job.name, &(identity)->source.name})

static void offer(struct fact fact, int value, const char *source)
{
    if (*fact.value < 0 && value >= 0) {
        *fact.value = value;
        *fact.source = source;
    }
}

static void offer_option(struct fact fact, const struct options *options, enum option_id id)
{
    offer(fact, options->number[id], option_name(id));
}

static cohort_status offer_variable(struct fact fact, const char *name)
{
    const char *text = getenv(name);
    if (*fact.value >= 0 || !text || !*text)
        return COHORT_OK;
    if (number_of(text) < 0)
        return FAIL(COHORT_ERR_LAUNCH, "%s is \"%s\"; it must be a whole number", name, text);
    offer(fact, number_of(text), name);
    return COHORT_OK;
}

static cohort_status check_below(const char *kind, struct fact rank, struct fact size)
{
    if (*size.value < 0 || *rank.value < *size.value)
        return COHORT_OK;
    return FAIL(COHORT_ERR_LAUNCH, "%srank %d (from %s) must be less than the %ssize, %d (from %s)",
                kind, *rank.value, *rank.source, kind, *size.value, *size.source);
}

cohort_status identity_begin(struct identity *identity, const struct options *options)
{
    const struct launcher launcher = launcher_detect();
    *identity = (struct identity){
        .launcher = launcher,
        .job = {.rank = -1, .size = -1, .local_rank = -1, .local_size = -1, .node_rank = -1}};
    const struct fact rank = FACT(identity, rank);
    const struct fact size = FACT(identity, size);
    offer_option(size, options, OPTION_WORLD_SIZE);
    offer(size, launcher.size, launcher.name);
    TRY(offer_variable(size, "WORLD_SIZE"));
    offer(size, 1, "default");
    offer_option(rank, options, OPTION_RANK);
    offer(rank, launcher.rank, launcher.name);
    TRY(offer_variable(rank, "RANK"));
    if (*rank.value < 0 && *size.value > 1)
        return FAIL(COHORT_ERR_LAUNCH,
                    "the job has %d ranks (from %s), but neither a launcher nor RANK says which "
                    "one this is; set RANK, or start all the ranks with -n %d",
                    *size.value, *size.source, *size.value);
    offer(rank, 0, "default");
    return check_below("", rank, size);
}

/* With --rank or --world-size, the launcher's job may be only a part of this one. */
static bool launcher_has_whole_job(const struct identity *identity)
{
    return identity->launcher.rank == identity->job.rank &&
           identity->launcher.size == identity->job.size;
}

static cohort_status find_map(struct identity *identity, const struct options *options)
{
    struct node_map *map = &identity->map;
    const struct launcher *launcher = &identity->launcher;
    const int size = identity->job.size;
    if (map->size == 0 && launcher_has_whole_job(identity) && launcher->is_slurm)
        TRY(node_map_from_slurm(map, launcher));
    if (map->size == size)
        return COHORT_OK;
    if (size == 1 || identity->job.local_size == size) {
        node_map_free(map);
        node_map_add(map, this_host(), LOOPBACK, size);
        map->source = "a job on one node";
    } else if (launcher_has_whole_job(identity) &&
               (map->size == 0 || options->text[OPTION_PADDLE])) {
        node_map_free(map);
        ask_pmix(map, size);
    }
    return COHORT_OK;
}

static cohort_status find_place(struct identity *identity, const struct options *options)
{
    const struct launcher *launcher = &identity->launcher;
    const struct node_map *map = &identity->map;
    const struct framework_job *job = &identity->job;
    const struct fact local_rank = FACT(identity, local_rank);
    const struct fact local_size = FACT(identity, local_size);
    const struct fact node_rank = FACT(identity, node_rank);
    offer_option(local_rank, options, OPTION_LOCAL_RANK);
    offer_option(local_size, options, OPTION_LOCAL_WORLD_SIZE);
    offer_option(node_rank, options, OPTION_NODE_RANK);
    offer(local_rank, launcher->local_rank, launcher->name);
    offer(local_size, launcher->local_size, launcher->name);
    if (!launcher->name) {
        TRY(offer_variable(local_rank, "LOCAL_RANK"));
        TRY(offer_variable(local_size, "LOCAL_WORLD_SIZE"));
        TRY(offer_variable(node_rank, "NODE_RANK"));
    }

    TRY(find_map(identity, options));
    if (map->size == job->size) {
        const int node = map->node_of[job->rank];
        offer(local_rank, node_map_count(map, node, job->rank), map->source);
        offer(local_size, node_map_count(map, node, job->size), map->source);
        offer(node_rank, node, map->source);
    }
    if (launcher->is_slurm && launcher_has_whole_job(identity))
        TRY(offer_variable(node_rank, "SLURM_NODEID"));
    TRY(offer_variable(local_rank, "LOCAL_RANK"));
    TRY(offer_variable(local_size, "LOCAL_WORLD_SIZE"));
    TRY(offer_variable(node_rank, "NODE_RANK"));
    if (job->local_size > 0 && !launcher->name) {
        offer(local_rank, job->rank % job->local_size, "the rank and the local size");
        offer(node_rank, job->rank / job->local_size, "the rank and the local size");
    }
    offer(local_rank, launcher->name ? -1 : 0, "default");
    return check_below("local ", local_rank, local_size);
}

/* A number that all ranks of this job share and other jobs do not. Returns its source, or NULL. */
static const char *job_number(const struct identity *identity, uint64_t *number)
{
    const int job = number_of(getenv("SLURM_JOB_ID"));
    const char *space = getenv("PMIX_NAMESPACE");
    struct ucred proxy = {0};
    socklen_t size = sizeof proxy;
    if (!launcher_has_whole_job(identity))
        return NULL;
    if (identity->launcher.is_slurm && job >= 0) {
        *number = (uint64_t)job * STEPS_APART + (uint64_t)number_of(getenv("SLURM_STEP_ID"));
        return "SLURM_JOB_ID and SLURM_STEP_ID";
    }
    if (space) {
        *number = text_hash(space);
        return "PMIX_NAMESPACE";
    }
    if (identity->map.names.count == 1 &&
        getsockopt(number_of(getenv("PMI_FD")), SOL_SOCKET, SO_PEERCRED, &proxy, &size) == 0) {
        *number = (uint64_t)proxy.pid;
        return "the launcher's process id";
    }
    return NULL;
}

static void find_port(struct identity *identity, const struct options *options, int free_port)
{
    struct master *master = &identity->job.master;
    if (master->users_port) {
        identity->source.port = options->text[OPTION_MASTER_PORT] ? "--master-port" : "MASTER_PORT";
        return;
    }
    const struct fact port = {&master->port, &identity->source.port};
    master->port = -1;
    offer(port, free_port > 0 ? free_port : -1, "a free port");
    if (identity->job.size == 1)
        offer(port, network_free_port(), "a free port");
    uint64_t number = 0;
    const char *source = job_number(identity, &number);
    if (source)
        offer(port, FIRST_DERIVED_PORT + (int)(number % DERIVED_PORTS), source);
    offer(port, TORCH_PORT, "default");
}

static void find_address(struct identity *identity, const struct options *options)
{
    struct master *master = &identity->job.master;
    if (master->users_address) {
        identity->source.address =
            options->text[OPTION_MASTER_ADDR] ? "--master-addr" : "MASTER_ADDR";
    } else if (identity->map.size > 0) {
        const char *given = identity->map.addresses.at[0];
        char learned[ADDRESS_CAPACITY];
        const bool use_learned = !network_is_numeric(given) && address_of_master(identity, learned);
        snprintf(master->address, sizeof master->address, "%s", use_learned ? learned : given);
        identity->source.address = identity->map.source;
    } else if (identity->job.rank == 0) {
        say("warning: MASTER_ADDR is left unset, since the other ranks cannot learn that rank 0 is "
            "on %s; if the program needs it, give --master-addr, or start the job with -n",
            this_host());
    }
}

cohort_status identity_finish(struct identity *identity, const struct options *options,
                              int free_port)
{
    TRY(find_place(identity, options));
    struct framework_job *job = &identity->job;
    /* Ranks that are started by hand may share a host, whatever their variables say. */
    const bool many_nodes =
        launcher_has_whole_job(identity) &&
        (identity->map.names.count > 1 || (job->local_size > 0 && job->local_size < job->size));
    TRY(framework_read_master(&job->master, options->text[OPTION_MASTER_ADDR],
                              options->text[OPTION_MASTER_PORT], many_nodes));
    find_address(identity, options);
    find_port(identity, options, free_port);
    return COHORT_OK;
}
