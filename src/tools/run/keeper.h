/* Runs one rank's program, and sees to it that none of its processes outlives the rank.
 *
 *   launcher -> cohort-run -> keeper -> program
 *
 * Launchers end a rank by killing its process group, which misses descendants that left the group.
 * So the keeper stands outside the group, and clears up when its parent dies. */
#ifndef RUN_KEEPER_H
#define RUN_KEEPER_H

#include "tools/run/channel.h"
#include "tools/run/options.h"

/* Fails only if the program was not started. */
cohort_status keeper_run(const struct options *options, const struct launcher *launcher,
                         struct channel *channel, int *exit_code);

/* Tells of the failure in `channel->message`, and has the other ranks stopped. */
void keeper_announce(const struct options *options, const struct launcher *launcher,
                     struct channel *channel);

#endif
