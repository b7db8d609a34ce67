/* Sets the variables that frameworks read, for a group. */
#include "core/failure.h"
#include "launch/framework.h"
#include "launch/network.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Rank 0 accepts none of the trial connections, so they must fit in its socket's queue. */
enum { MAX_PROBING_NODES = 100 };

/* What rank 0 tells the others. */
struct proposal {
    struct master master;
    struct addresses candidates;
    int port; /* where it listens meanwhile */
};

static cohort_status propose(const cohort_group *group, struct proposal *proposal, int *listener)
{
    struct master *master = &proposal->master;
    const bool many_nodes = group->layout.node_count > 1;
    TRY(framework_read_master(master, NULL, NULL, many_nodes));
    framework_doubt_master(master, group->settings.log);
    if (master->users_address && master->users_port)
        return COHORT_OK;
    *listener = (many_nodes ? network_listen : network_listen_on_loopback)(&proposal->port);
    if (*listener < 0)
        return FAIL(COHORT_ERR_LAUNCH, "found no free port (%s); set MASTER_ADDR and MASTER_PORT",
                    strerror(errno));
    if (!master->users_port)
        master->port = proposal->port;
    if (!master->users_address && !many_nodes)
        snprintf(master->address, sizeof master->address, LOOPBACK);
    proposal->candidates = network_addresses();
    return COHORT_OK;
}

/* Collective. */
static cohort_status try_address(const cohort_group *group, const char *address, int port,
                                 int milliseconds, int *all_reach)
{
    const struct layout *layout = &group->layout;
    *all_reach = true;
    if (layout->local_rank == 0 && layout->node > 0 && layout->node <= MAX_PROBING_NODES) {
        const int connection = network_connect(address, port, milliseconds);
        *all_reach = connection >= 0;
        if (connection >= 0)
            close(connection);
    }
    return CALL_MPI(MPI_Allreduce, MPI_IN_PLACE, all_reach, 1, MPI_INT, MPI_LAND, group->control);
}

/* Collective. A host's first address, and the one that its name resolves to, are often of a network
 * that other nodes lack. So they try each. */
static cohort_status choose_address(const cohort_group *group, struct proposal *proposal)
{
    static const int milliseconds[] = {500, 4000};
    const struct addresses *candidates = &proposal->candidates;
    for (size_t pass = 0; pass < COUNT_OF(milliseconds); pass++) {
        for (int i = 0; i < candidates->count; i++) {
            int all_reach = false;
            TRY(try_address(group, candidates->at[i], proposal->port, milliseconds[pass],
                            &all_reach));
            if (all_reach) {
                memcpy(proposal->master.address, candidates->at[i], ADDRESS_CAPACITY);
                return COHORT_OK;
            }
        }
    }
    char buffer[sizeof *candidates + 2 * MAX_ADDRESSES];
    struct text tried = TEXT_OVER(buffer);
    for (int i = 0; i < candidates->count; i++)
        text_add(&tried, "%s%s", i ? ", " : "", candidates->at[i]);
    return FAIL(COHORT_ERR_LAUNCH,
                "the other nodes cannot all connect to any address of rank 0's host %s (%s); set "
                "MASTER_ADDR and MASTER_PORT",
                identity_of(&group->monitor, 0)->host, buffer);
}

/* Collective. Succeeds on all ranks or on none. */
static cohort_status agree_on_master(const cohort_group *group, struct proposal *proposal,
                                     int *listener)
{
    TRY(error_agree(group->layout.rank == 0 ? propose(group, proposal, listener) : COHORT_OK,
                    group->control));
    TRY_MPI(MPI_Bcast, proposal, sizeof *proposal, MPI_BYTE, 0, group->control);
    return proposal->master.address[0] ? COHORT_OK : choose_address(group, proposal);
}

static cohort_status export_variables(const cohort_group *group)
{
    struct proposal proposal = {0};
    int listener = -1;
    const cohort_status status = agree_on_master(group, &proposal, &listener);
    if (listener >= 0)
        close(listener);
    TRY(status);
    const struct layout *layout = &group->layout;
    const struct framework_job job = {.rank = layout->rank,
                                      .size = layout->size,
                                      .local_rank = layout->local_rank,
                                      .local_size = layout->local_size,
                                      .node_rank = layout->node,
                                      .device = group->instance->placement.device,
                                      .master = proposal.master};
    /* This also keeps the others from the port until rank 0 has let go of it. */
    return error_agree(framework_export(&job), group->control);
}

cohort_status cohort_export_env(cohort_group *group)
{
    group_note_site(group, CALL_SITE());
    const struct call call = {.kind = CALL_EXPORT_ENV};
    TRY(group_begin_together(group, &call));
    return group_end_together(group, &call, export_variables(group));
}
