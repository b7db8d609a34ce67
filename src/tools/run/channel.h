/* The connection from each rank to the `cohort-run -n` that supervises the job.
 *
 *   rank:        HELLO
 *   supervisor:  "MASTER_PORT NODE_MAP\n", once every rank has said hello
 *   rank:        FAILED, if its program began to fail before it was asked to stop
 *   supervisor:  one byte, to stop the program; losing the connection means the same
 *   rank:        CLEAN, when none of its processes is left
 *   supervisor:  closes when all are clean. Ranks that were stopped or failed wait for that, since
 *                the launcher would answer their exit by cutting the others' grace short. */
#pragma once

#include "tools/run/failure.h"
#include "tools/run/node_map.h"

/* "TOKEN PORT HOST ADDRESS...". The token is secret, so it stays off command lines. */
#define CONTACT_VARIABLE "RANK_SUPERVISOR"

enum { TOKEN_CAPACITY = 33 };
enum message_kind { MESSAGE_HELLO, MESSAGE_FAILED, MESSAGE_CLEAN };

struct message {
    char token[TOKEN_CAPACITY];
    int kind;
    int free_port;
    int on_one_host;      /* the launcher put every rank on this rank's host */
    struct failure about; /* its rank and host are always set */
};

/* The supervisor's end: makes a token, and sets CONTACT_VARIABLE. */
cohort_status channel_invite(int port, char token[TOKEN_CAPACITY]);

/* A rank's end. Without a supervisor the socket is -1, and sending does nothing. */
struct channel {
    int socket;
    struct message message;
};

/* Meets the other ranks if there is a supervisor, and hides it from the program. */
cohort_status channel_join(struct channel *channel, int rank, struct node_map *map,
                           int *master_port);

/* Sends `channel->message`. */
void channel_send(struct channel *channel, enum message_kind kind);

void channel_await_close(const struct channel *channel);
