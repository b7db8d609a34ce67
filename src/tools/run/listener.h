/* Where the supervisor waits for the ranks. For a job on this host that is loopback only.
 *
 * mpirun may find hosts in its own files or in a batch system's. Where that cannot be ruled out,
 * the port opens to the network once a rank reports peers elsewhere, or if no rank calls in time.
 */
#pragma once

#include "cohort.h"

#include <stdbool.h>

enum extent { ON_THIS_HOST, PROBABLY_ON_THIS_HOST, ON_OTHER_HOSTS };
enum { LISTENER_SOCKETS = 2, LISTENER_PATIENCE_SECONDS = 5 };

struct listener {
    int sockets[LISTENER_SOCKETS]; /* -1 unless open; they do not block */
    int port;
    double widen_at; /* infinite once the job's extent is known */
};

cohort_status listener_open(struct listener *listener, enum extent extent);

/* Takes a rank's word for whether the whole job is on its host. */
void listener_learn(struct listener *listener, bool on_one_host);

/* Opens the port to the network if that is due. Returns how long a wait may then take: at most
 * `milliseconds`, where -1 is no limit. */
int listener_tick(struct listener *listener, int milliseconds);

void listener_close(struct listener *listener);
