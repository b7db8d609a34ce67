/* Runs something that may block for ever on a thread of its own, so that its caller can go on
 * driving MPI, or give up on it. */
#ifndef BASE_ERRAND_H
#define BASE_ERRAND_H

#include "base/wait.h"

#include <pthread.h>

struct errand;
typedef cohort_status errand_work(void *argument);

/* Like pthread_create, but the thread takes none of the program's signals. */
cohort_status thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

cohort_status errand_start(struct errand **errand, errand_work *work, void *argument);
bool errand_is_done(const struct errand *errand);

/* Frees a finished errand, and passes on its status and error text. */
cohort_status errand_finish(struct errand *errand);

/* Waits at most `seconds`, without MPI, and frees the errand. If that gives false, the errand runs
 * on unwatched, and its argument must stay valid for good. */
bool errand_finish_within(struct errand *errand, double seconds);

/* Runs `work` to its end while driving MPI. Only the watchdog can cut that short. */
cohort_status errand_run(errand_work *work, void *argument, struct waiter *waiter);

/* errand_start, then errand_finish_within. */
bool errand_try(errand_work *work, void *argument, double seconds);

#endif
