#include "tools/run/node_map.h"

#include "base/error.h"
#include "base/number.h"

#include <stdlib.h>
#include <string.h>

void node_map_add(struct node_map *map, const char *name, const char *address, int ranks)
{
    const int node = hosts_intern(&map->names, name);
    if (node == map->addresses.count)
        words_add(&map->addresses, "%s", address);
    map->node_of = must(realloc(map->node_of, (size_t)(map->size + ranks) * sizeof *map->node_of));
    while (ranks-- > 0)
        map->node_of[map->size++] = node;
}

void node_map_free(struct node_map *map)
{
    hosts_free(&map->names);
    words_free(&map->addresses);
    free(map->node_of);
    map->node_of = NULL;
    map->size = 0;
}

int node_map_count(const struct node_map *map, int node, int limit)
{
    int count = 0;
    for (int rank = 0; rank < limit; rank++)
        count += map->node_of[rank] == node;
    return count;
}

char *node_map_to_text(const struct node_map *map)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = must(open_memstream(&text, &size));
    for (int rank = 0, first = 0; rank < map->size; first = rank) {
        const int node = map->node_of[first];
        while (rank < map->size && map->node_of[rank] == node)
            rank++;
        fprintf(file, "%s%s,%s,%d", first ? ";" : "", map->names.at[node].name,
                map->addresses.at[node], rank - first);
    }
    fclose(file);
    return text;
}

bool node_map_from_text(struct node_map *map, char *text)
{
    while (text) {
        const char *name = strsep(&text, ",");
        const char *address = strsep(&text, ",");
        const int ranks = number_of(strsep(&text, ";"));
        if (ranks < 1)
            return false;
        node_map_add(map, name, address, ranks);
    }
    return true;
}

/* Slurm deals out each node's tasks all at once, or with a cyclic distribution one at a time. */
static void deal_tasks(struct node_map *map, const struct hosts *nodes, bool cyclic, int size)
{
    for (int round = 0, before = -1; before < map->size && map->size < size; round++) {
        before = map->size;
        struct slurm_counts counts = launcher_slurm_tasks();
        for (int node = 0; node < nodes->count; node++) {
            const int tasks = launcher_next_count(&counts);
            const char *name = nodes->at[node].name;
            if (tasks <= size && round < tasks && (cyclic || round == 0))
                node_map_add(map, name, name, cyclic ? 1 : tasks);
        }
    }
}

static void read_step(struct node_map *map, const struct launcher *launcher,
                      const struct hosts *nodes, const char *distribution)
{
    const bool cyclic = strncmp(distribution, "cyclic", 6) == 0;
    if (cyclic || strncmp(distribution, "block", 5) == 0) {
        deal_tasks(map, nodes, cyclic, launcher->size);
        if (map->size == launcher->size &&
            map->node_of[launcher->rank] == number_of(getenv("SLURM_NODEID")))
            return;
        node_map_free(map);
    }
    if (strcmp(distribution, "arbitrary") != 0)
        node_map_add(map, nodes->at[0].name, nodes->at[0].name, 1);
}

cohort_status node_map_from_slurm(struct node_map *map, const struct launcher *launcher)
{
    const char *list = getenv("SLURM_STEP_NODELIST");
    const char *distribution = getenv("SLURM_DISTRIBUTION");
    if (!list)
        return COHORT_OK;
    struct hosts nodes = {0};
    const cohort_status status = hosts_add_list(&nodes, list);
    if (status == COHORT_OK)
        read_step(map, launcher, &nodes, distribution ? distribution : "block");
    hosts_free(&nodes);
    map->source = "SLURM_STEP_NODELIST";
    return status == COHORT_OK ? status : FAIL(status, "SLURM_STEP_NODELIST: %s", error_text());
}
