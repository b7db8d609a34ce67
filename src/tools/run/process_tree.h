/* A process's descendants, whatever sessions and process groups they have moved to. */
#pragma once

/* From now on orphaned descendants become this process's children, and so cannot slip away. */
void process_tree_adopt_orphans(void);

/* Signals every descendant. */
void process_tree_signal(int signal);

/* Kills and reaps every descendant. It gives up on one that is stuck in the kernel. */
void process_tree_kill(void);
