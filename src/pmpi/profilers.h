/* Only one PMPI tool can have a function. These tell when another has taken one of the layer's. */
#pragma once

#include "base/util.h"

#include <stdbool.h>

/* Call it when the layer has started. */
void profilers_warn_of_shared_functions(int log_threshold);

/* Can the program free a communicator without the layer's seeing it? */
bool profilers_take_comm_free(void);

/* Warns, once, if MPI has started without the layer. It also runs at exit. */
COLD void profilers_warn_if_layer_is_off(void);
