#include "tools/run/gpu.h"

#include "base/error.h"
#include "place/placement.h"
#include "tools/run/support.h"

#include <stdlib.h>
#include <string.h>

struct inventory {
    struct gpu_list gpus;
    cohort_status status;
    char error[ERROR_CAPACITY];
};

cohort_status gpu_read_wish(struct gpu_wish *wish, const struct options *options)
{
    const char *option = options->text[OPTION_GPUS];
    /* A mistake in another setting is for the program to report, if it uses cohort at all. */
    struct settings settings;
    const char *variable = getenv("COHORT_GPUS");
    settings_load(&settings, NULL);
    const char *value = option ? option : settings.env && variable && *variable ? variable : NULL;
    wish->source = option ? "--gpus" : value ? "COHORT_GPUS" : "the GPUs that CUDA shows";
    char *entry = formatted("gpus=%s", value ? value : "all");
    const bool valid =
        !(value && strchr(value, '=')) && settings_apply(&settings, entry, SCOPE_INIT) == COHORT_OK;
    free(entry);
    wish->choice = settings.gpus;
    wish->from_option = option;
    wish->wraps_around = options->text[OPTION_ACCELERATE];
    return valid ? COHORT_OK
                 : FAIL(COHORT_ERR_SETTING,
                        "%s is \"%s\"; it can be all, current, none or a list such as 4,5",
                        wish->source, value);
}

static bool write_inventory(FILE *answer, const void *context)
{
    const struct gpu_choice *choice = context;
    struct inventory inventory = {0};
    inventory.status = gpus_from_driver(&inventory.gpus);
    if (inventory.status == COHORT_OK && choice->mode == GPUS_LISTED)
        inventory.status = gpus_select(&inventory.gpus, choice->list);
    snprintf(inventory.error, sizeof inventory.error, "%s", error_text());
    return fwrite(&inventory, sizeof inventory, 1, answer) == 1;
}

static cohort_status list_gpus(const struct gpu_choice *choice, struct gpu_list *gpus)
{
    struct inventory *inventory = (void *)probe_in_child(write_inventory, choice);
    if (!inventory)
        return FAIL(COHORT_ERR_DEVICE,
                    "the CUDA driver crashed while it listed the GPUs; check it with nvidia-smi");
    *gpus = inventory->gpus;
    const cohort_status status = FAIL(inventory->status, "%s", inventory->error);
    free(inventory);
    return status;
}

/* The list is rotated, so that the peers' GPUs stay visible to NCCL. */
static char *rotated_ids(const struct gpu_list *gpus, int chosen, int position)
{
    char buffer[MAX_GPUS * GPU_ID_CAPACITY];
    struct text ids = TEXT_OVER(buffer);
    for (int i = 0; i < gpus->count; i++)
        text_add(&ids, "%s%s", i ? "," : "",
                 gpus->at[(i + chosen - position + gpus->count) % gpus->count].id);
    return formatted("%s", buffer);
}

cohort_status gpu_choose(const struct gpu_wish *wish, struct framework_job *job, char **visible)
{
    job->device = -1;
    if (wish->choice.mode == GPUS_NONE) {
        *visible = wish->from_option ? must(strdup("")) : NULL;
        return COHORT_OK;
    }
    struct gpu_list gpus = {0};
    const cohort_status status = list_gpus(&wish->choice, &gpus);
    if (status != COHORT_OK && wish->choice.mode == GPUS_LISTED)
        return status;
    if (status != COHORT_OK && job->local_rank <= 0)
        say("warning: going on without GPUs on %s: %s", this_host(), error_text());
    if (gpus.count == 0)
        return COHORT_OK;
    job->device = 0;
    if (wish->choice.mode == GPUS_CURRENT)
        return COHORT_OK;

    if (job->local_rank == gpus.count && job->node_rank <= 0 && !wish->wraps_around)
        say("warning: the ranks on %s see %d GPU%s, so a LOCAL_RANK of %d or more is not a valid "
            "device number; the program should use the device in " DEVICE_VARIABLE
            ", or LOCAL_RANK modulo the number of GPUs",
            this_host(), gpus.count, gpus.count == 1 ? "" : "s", gpus.count);
    job->device = job->local_rank > 0 ? job->local_rank % gpus.count : 0;
    *visible =
        rotated_ids(&gpus, placement_alone(&gpus, job->local_rank, job->local_size), job->device);
    return COHORT_OK;
}
