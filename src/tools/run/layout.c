#include "tools/run/layout.h"

#include "base/error.h"
#include "place/hosts.h"
#include "place/number.h"

#include <stdlib.h>
#include <string.h>

void layout_add(struct layout *layout, const char *name, const char *address, int ranks)
{
    int node = layout->names.count - 1;
    while (node >= 0 && strcmp(layout->names.at[node], name) != 0)
        node--;
    if (node < 0) {
        node = layout->names.count;
        words_add(&layout->names, "%s", name);
        words_add(&layout->addresses, "%s", address);
    }
    layout->node_of =
        must(realloc(layout->node_of, (size_t)(layout->size + ranks) * sizeof *layout->node_of));
    while (ranks-- > 0)
        layout->node_of[layout->size++] = node;
}

void layout_free(struct layout *layout)
{
    words_free(&layout->names);
    words_free(&layout->addresses);
    free(layout->node_of);
    layout->node_of = NULL;
    layout->size = 0;
}

int layout_count(const struct layout *layout, int node, int limit)
{
    int count = 0;
    for (int rank = 0; rank < limit; rank++)
        count += layout->node_of[rank] == node;
    return count;
}

char *layout_to_text(const struct layout *layout)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = must(open_memstream(&text, &size));
    for (int rank = 0, first = 0; rank < layout->size; first = rank) {
        const int node = layout->node_of[first];
        while (rank < layout->size && layout->node_of[rank] == node)
            rank++;
        fprintf(file, "%s%s,%s,%d", first ? ";" : "", layout->names.at[node],
                layout->addresses.at[node], rank - first);
    }
    fclose(file);
    return text;
}

bool layout_from_text(struct layout *layout, char *text)
{
    while (text) {
        const char *name = strsep(&text, ",");
        const char *address = strsep(&text, ",");
        const int ranks = number_of(strsep(&text, ";"));
        if (ranks < 1)
            return false;
        layout_add(layout, name, address, ranks);
    }
    return true;
}

/* Slurm deals out each node's tasks all at once, or with a cyclic distribution one at a time. */
static void deal_tasks(struct layout *layout, const struct hosts *nodes, bool cyclic, int size)
{
    for (int round = 0, before = -1; before < layout->size && layout->size < size; round++) {
        before = layout->size;
        for (int node = 0; node < nodes->count; node++) {
            const int tasks = launcher_slurm_tasks_on(node);
            const char *name = nodes->at[node].name;
            if (tasks <= size && round < tasks && (cyclic || round == 0))
                layout_add(layout, name, name, cyclic ? 1 : tasks);
        }
    }
}

static void read_step(struct layout *layout, const struct launcher *launcher,
                      const struct hosts *nodes, const char *distribution)
{
    const bool cyclic = strncmp(distribution, "cyclic", 6) == 0;
    if (cyclic || strncmp(distribution, "block", 5) == 0) {
        deal_tasks(layout, nodes, cyclic, launcher->size);
        if (layout->size == launcher->size &&
            layout->node_of[launcher->rank] == number_of(getenv("SLURM_NODEID")))
            return;
        layout_free(layout);
    }
    if (strcmp(distribution, "arbitrary") != 0)
        layout_add(layout, nodes->at[0].name, nodes->at[0].name, 1);
}

cohort_status layout_from_slurm(struct layout *layout, const struct launcher *launcher)
{
    const char *list = getenv("SLURM_STEP_NODELIST");
    const char *distribution = getenv("SLURM_DISTRIBUTION");
    if (!list)
        return COHORT_OK;
    struct hosts nodes = {0};
    const cohort_status status = hosts_add_list(&nodes, list);
    if (status == COHORT_OK)
        read_step(layout, launcher, &nodes, distribution ? distribution : "block");
    hosts_free(&nodes);
    layout->source = "SLURM_STEP_NODELIST";
    return status == COHORT_OK ? status : FAIL(status, "SLURM_STEP_NODELIST: %s", error_text());
}
