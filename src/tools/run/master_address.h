/* A numeric address for rank 0's node, which launchers give by name. The name may mean a loopback
 * address on that node itself, and Slurm's names need not be host names at all. */
#ifndef RUN_MASTER_ADDRESS_H
#define RUN_MASTER_ADDRESS_H

#include "launch/network.h"
#include "tools/run/identity.h"

/* The identity's map must know rank 0's node. Returns false if no address can be learned. */
bool master_address_learn(const struct identity *identity, char address[ADDRESS_CAPACITY]);

#endif
