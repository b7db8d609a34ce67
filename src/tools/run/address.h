/* Numeric addresses by which the job's nodes can reach each other. */
#pragma once

#include "launch/network.h"
#include "tools/run/identity.h"

/* At one end of a connection. */
enum connection_end { NEAR_END, FAR_END };
void address_at(int connection, enum connection_end end, char address[ADDRESS_CAPACITY]);

/* Of rank 0's node, which the identity's map must know by name. The name may mean a loopback
 * address on that node itself, and Slurm's names need not be host names at all. Returns false if no
 * address can be learned. */
bool address_of_master(const struct identity *identity, char address[ADDRESS_CAPACITY]);
