/* What the ranks of an instance know of each other. Each process keeps only the world's layout. The
 * identities lie in a window, once per node. */
#ifndef CORE_DIRECTORY_H
#define CORE_DIRECTORY_H

#include "core/group.h"

/* Collective over the world's `control`: places this rank, and makes the layout and the directory.
 * Succeeds on all ranks or on none. */
cohort_status directory_make(struct instance *instance);

#endif
