/* Lets a collective carry the kinds of its ranks' memory between nodes, at no cost in messages.
 *
 * The *carrier* is the same call on the host, on copies of the blocks, each with a header that
 * gives the sender's kinds. Only a rank with host buffers puts its data in. So the carrier has the
 * call's result if all senders had host buffers, and else it has served as their agreement. */
#pragma once

#include "staged/staging.h"

/* Can this call, with even blocks, have a carrier? */
bool carrier_suits(const struct call *call, int size);

/* Collective. `*kinds` starts as this rank's, and becomes that of all ranks that send in the call.
 */
cohort_status carrier_run(struct staging *staging, const struct call *call, unsigned *kinds,
                          enum route *route);

/* Copies the result from the latest carrier to the call's own buffer. */
cohort_status carrier_deliver(struct staging *staging, const struct call *call,
                              const enum memory_kind kinds[2]);
