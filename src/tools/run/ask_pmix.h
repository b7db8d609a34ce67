/* mpirun's variables do not say where the other ranks are, but its PMIx server does.
 *
 * The server takes a closed connection for a rank that has left, even after PMIx_Finalize, and
 * stops counting that rank in its fences. MPI_Init would then hang or fail. So the child process
 * that asks stays connected until the program has ended. */
#pragma once

#include "tools/run/node_map.h"

/* Fills the map if the launcher has a PMIx server, and else leaves it empty. */
void ask_pmix(struct node_map *map, int size);

/* Ends the connection, if there is one. The launcher fails a rank that exits without this. */
void ask_pmix_disconnect(void);
