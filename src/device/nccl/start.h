/* The steps that a full start and a split have in common. */
#pragma once

#include "base/helper_thread.h"
#include "device/nccl/state.h"

/* ---- modes.c ---- */

/* Collective: may the group share NCCL's resources with others? */
cohort_status nccl_agree_on_sharing(const struct nccl_site *site, bool *may_share);

ncclConfig_t nccl_config(const struct nccl_route *route);

/* Collective, once the communicator exists: learns what NCCL's variables have made of it. */
cohort_status nccl_read_modes(struct nccl_route *route);

/* ---- start.c ---- */

/* NULL, with the error set, if there is no memory. */
struct nccl_route *nccl_create_route(struct nccl_site site);

/* Makes all that the route needs but its communicator. */
cohort_status nccl_prepare(struct nccl_route *route);

/* Collective over `comm`: runs a step that waits for peers. Succeeds on all ranks or on none. After
 * a failure the step may still be running, and nccl_abort_start must end it. */
cohort_status nccl_run_step(helper_work *step, struct nccl_route *route, MPI_Comm comm);

/* Aborts the route's communicator, and in a split the parent's. If it cannot, both are held. */
bool nccl_abort_start(struct nccl_route *route);

/* Collective: gives a prepared route a communicator of its own. */
cohort_status nccl_connect(struct nccl_route *route);

void nccl_enlist(struct nccl_route *route);
