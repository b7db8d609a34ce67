#include "tools/run/ask_pmix.h"

#ifdef HAVE_PMIX
#include <pmix.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 60 };

static pid_t client;
static int client_socket = -1;

static void write_map(FILE *answer, pmix_proc_t process, int size)
{
    for (int rank = 0; rank < size; rank++) {
        pmix_value_t *host = NULL;
        process.rank = (pmix_rank_t)rank;
        if (PMIx_Get(&process, PMIX_HOSTNAME, NULL, 0, &host) != PMIX_SUCCESS ||
            host->type != PMIX_STRING)
            return;
        fprintf(answer, "%s%s,%s,1", rank ? ";" : "", host->data.string, host->data.string);
        PMIX_VALUE_RELEASE(host);
    }
}

/* Writes the map to `parent`, and stays connected until the parent shuts its end down. */
static _Noreturn void become_client(int parent, int size)
{
    block_signals(NULL); /* the launcher signals the rank's whole process group */
    alarm(PATIENCE_SECONDS);
    pmix_proc_t process;
    if (PMIx_Init(&process, NULL, 0) != PMIX_SUCCESS)
        _exit(EXIT_FAILURE);
    FILE *answer = must(fdopen(parent, "w"));
    write_map(answer, process, size);
    fflush(answer);
    shutdown(parent, SHUT_WR);

    alarm(0);
    free(read_to_end(parent));
    alarm(PATIENCE_SECONDS);
    _exit(PMIx_Finalize(NULL, 0) == PMIX_SUCCESS ? EXIT_SUCCESS : EXIT_FAILURE);
}

void ask_pmix(struct node_map *map, int size)
{
    int ends[2];
    if (!getenv("PMIX_NAMESPACE") || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    /* The program may connect as this rank too, which PMIx's shared-memory stores get wrong. */
    setenv("PMIX_MCA_gds", "hash", 1);
    client = fork();
    if (client == 0) {
        close(ends[0]);
        become_client(ends[1], size);
    }
    close(ends[1]);
    client_socket = ends[0];
    char *text = read_to_end(client_socket);
    if (!node_map_from_text(map, text) || map->size != size)
        node_map_free(map);
    map->source = "PMIx";
    free(text);
}

void ask_pmix_disconnect(void)
{
    if (client <= 0)
        return;
    shutdown(client_socket, SHUT_WR);
    waitpid(client, NULL, 0);
    client = 0;
}
#else
void ask_pmix(struct node_map *map, int size)
{
    (void)map;
    (void)size;
}

void ask_pmix_disconnect(void)
{
}
#endif
