/* mpirun's variables do not say where the other ranks are, but its PMIx server does. */
#include "tools/run/node_map.h"

#include <stdlib.h>

#ifdef HAVE_PMIX
#include <pmix.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 60 };

static bool write_map(FILE *answer, const void *context)
{
    const int size = *(const int *)context;
    alarm(PATIENCE_SECONDS);
    pmix_proc_t process;
    if (PMIx_Init(&process, NULL, 0) != PMIX_SUCCESS)
        return false;
    bool known = true;
    for (int rank = 0; rank < size && known; rank++) {
        pmix_value_t *host = NULL;
        process.rank = (pmix_rank_t)rank;
        known = PMIx_Get(&process, PMIX_HOSTNAME, NULL, 0, &host) == PMIX_SUCCESS &&
                host->type == PMIX_STRING;
        if (known)
            fprintf(answer, "%s%s,%s,1", rank ? ";" : "", host->data.string, host->data.string);
    }
    return PMIx_Finalize(NULL, 0) == PMIX_SUCCESS && known;
}

void node_map_from_pmix(struct node_map *map, int size)
{
    if (!getenv("PMIX_NAMESPACE"))
        return;
    /* The program may connect as this rank again, which PMIx's shared-memory stores get wrong. */
    setenv("PMIX_MCA_gds", "hash", 1);
    char *text = probe_in_child(write_map, &size);
    if (text && !node_map_from_text(map, text))
        node_map_free(map);
    map->source = "PMIx";
    free(text);
}
#else
void node_map_from_pmix(struct node_map *map, int size)
{
    (void)map;
    (void)size;
}
#endif
