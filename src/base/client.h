/* Whoever starts an instance: the public calls, or code that is built on api/internal.h. */
#pragma once

#include "base/call.h"
#include "base/text.h"

struct client {
    /* For reports, in the words that the client's users know. */
    const char *group;                      /* its word for a group */
    const char *finalize;                   /* the call that ends the instance */
    const char *inside_init, *outside_init; /* of a rank that others wait for at the start */
    const char *init_advice;
    const char *unheard_advice; /* follows the other nodes' ranks; NULL omits them */
    /* Both or neither. The second gets a collective without its buffers, and the alias that came
     * with it, or 0 if that cannot be seen from here. */
    const char *(*name_call)(enum call_kind kind, unsigned alias);
    void (*describe_arguments)(struct text *text, const struct call *call, unsigned alias);

    double max_warn_after_in_init; /* seconds; 0 leaves it to the setting */
    bool never_waits_to_free;      /* so calls are not compared across nodes when a group ends */
    bool never_waits_to_grow;      /* so each group takes all its shared memory when it is made */
    bool times_its_calls;          /* so its groups leave the profile to it */
    bool ends_with_mpi;            /* no call is left to return an error found in MPI_Finalize */
};
