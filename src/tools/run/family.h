/* A process's descendants, whatever sessions and process groups they have moved to. */
#ifndef RUN_FAMILY_H
#define RUN_FAMILY_H

/* From now on orphaned descendants become this process's children, and so cannot slip away. */
void family_adopt_orphans(void);

/* Signals every descendant. */
void family_signal(int signal);

/* Kills and reaps every descendant. It gives up on one that is stuck in the kernel. */
void family_kill(void);

#endif
