/* The job's messages: each peer sends back at once what it gets, in order. The handle of a matched
 * message is its sender, and that of a receive is its size. */
#include "counts.h"
#include "simulate.h"

#include <stdlib.h>
#include <string.h>

struct echo {
    struct echo *next;
    int bytes;
    char data[];
};

static struct {
    struct echo *first, *last;
} queues[MAX_RANKS];

static void send_to(int peer, const void *data, int bytes)
{
    struct echo *echo = malloc(sizeof *echo + (size_t)bytes);
    *echo = (struct echo){.bytes = bytes};
    memcpy(echo->data, data, (size_t)bytes);
    *(queues[peer].first ? &queues[peer].last->next : &queues[peer].first) = echo;
    queues[peer].last = echo;
}

static MPI_Request receive_from(int peer, void *data, int room)
{
    struct echo *echo = queues[peer].first;
    if (!echo || echo->bytes > room)
        abort();
    MPI_Request request = AS_HANDLE(MPI_Request, echo->bytes);
    memcpy(data, echo->data, (size_t)echo->bytes);
    queues[peer].first = echo->next;
    free(echo);
    return request;
}

/* A status keeps its size in its tag, which nobody reads. */
static int probe(int peer, MPI_Message *message, MPI_Status *status)
{
    for (int rank = 0; peer == MPI_ANY_SOURCE && rank < MAX_RANKS; rank++)
        if (queues[rank].first)
            peer = rank;
    if (peer == MPI_ANY_SOURCE || !queues[peer].first)
        return 0;
    status->MPI_SOURCE = peer;
    *message = AS_HANDLE(MPI_Message, peer);
    status->MPI_TAG = queues[peer].first->bytes;
    return 1;
}

static int finish(MPI_Request *request, MPI_Status *status)
{
    if (status != MPI_STATUS_IGNORE)
        status->MPI_TAG = AS_NUMBER(*request);
    *request = MPI_REQUEST_NULL;
    return 1;
}

SIMULATE(MPI_Isend, (send_to(peer, data, bytes), *request = MPI_REQUEST_NULL), const void *data,
         int bytes, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request)
SIMULATE(MPI_Issend, PMPI_Isend(data, bytes, type, peer, tag, comm, request), const void *data,
         int bytes, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request)
SIMULATE(MPI_Irecv, *request = receive_from(peer, data, room), void *data, int room,
         MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request)
SIMULATE(MPI_Improbe, *found = probe(peer, message, status), int peer, int tag, MPI_Comm comm,
         int *found, MPI_Message *message, MPI_Status *status)
SIMULATE(MPI_Imrecv, *request = receive_from(AS_NUMBER(*message), data, room), void *data, int room,
         MPI_Datatype type, MPI_Message *message, MPI_Request *request)
SIMULATE(MPI_Test, *done = finish(request, status), MPI_Request *request, int *done,
         MPI_Status *status)
SIMULATE(MPI_Get_count, *bytes = status->MPI_TAG, const MPI_Status *status, MPI_Datatype type,
         int *bytes)

/* cohort sends a window's address this way, and probes only for what no peer sends here. */
SIMULATE(MPI_Send, 0, const void *data, int bytes, MPI_Datatype type, int peer, int tag,
         MPI_Comm comm)
SIMULATE(MPI_Iprobe, *found = 0, int peer, int tag, MPI_Comm comm, int *found, MPI_Status *status)
