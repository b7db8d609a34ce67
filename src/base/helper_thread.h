/* Runs something that may block for ever on a thread of its own, so that its caller can go on
 * driving MPI, or give up on it. */
#pragma once

#include "base/wait.h"

#include <pthread.h>

struct helper;
typedef cohort_status helper_work(void *argument);

/* Like pthread_create, but the thread has a large stack and takes none of the program's signals. */
cohort_status thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* Gives such a stack to all later threads of the process, which a library may start by itself. */
void thread_enlarge_default_stack(void);

cohort_status helper_start(struct helper **helper, helper_work *work, void *argument);
bool helper_is_done(const struct helper *helper);

/* Waits for the helper, frees it, and passes on its status and error text. */
cohort_status helper_finish(struct helper *helper);

/* Waits at most `seconds`, without MPI, and frees the helper. If that gives false, the helper runs
 * on unwatched, and its argument must stay valid for good. */
bool helper_finish_within(struct helper *helper, double seconds);

/* Runs `work` to its end while driving MPI. Only the watchdog can cut that short. */
cohort_status helper_run(helper_work *work, void *argument, struct waiter *waiter);

/* helper_start, then helper_finish_within. */
bool helper_try(helper_work *work, void *argument, double seconds);
