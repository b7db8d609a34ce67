/* Runs one rank's program, and sees to it that none of its processes outlives the rank.
 *
 *   launcher -> cohort-run -> shepherd -> program
 *
 * Launchers end a rank by killing its process group, which misses descendants that left the group.
 * So the shepherd stands outside the group, and clears up when its parent dies. */
#pragma once

#include "tools/run/channel.h"
#include "tools/run/options.h"

/* Fails only if the program was not started. */
cohort_status shepherd_run(const struct options *options, const struct launcher *launcher,
                           struct channel *channel, int *exit_code);

/* Tells of the failure in `channel->message`, and has the other ranks stopped. */
void shepherd_announce(const struct options *options, const struct launcher *launcher,
                       struct channel *channel);
