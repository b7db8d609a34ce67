#include "device/gpus.h"

#include "base/error.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { KIND_LENGTH = 4 }; /* of "GPU-" and "MIG-" */

static bool is_number(const char *id, size_t length)
{
    return length > 0 && strspn(id, "0123456789") == length;
}

static bool is_named(const struct gpu *gpu, const char *id, size_t length)
{
    if (is_number(id, length))
        return is_number(gpu->id, strlen(gpu->id)) &&
               strtoull(id, NULL, 10) == strtoull(gpu->id, NULL, 10);
    if (length <= KIND_LENGTH ||
        (strncasecmp(id, "GPU-", KIND_LENGTH) != 0 && strncasecmp(id, "MIG-", KIND_LENGTH) != 0))
        return false;
    return strncasecmp(gpu->id, id, length) == 0 ||
           strncasecmp(gpu->uuid, id + KIND_LENGTH, length - KIND_LENGTH) == 0;
}

static cohort_status refuse(const struct gpu_list *gpus, const char *ids, const char *id,
                            size_t length, const char *problem)
{
    char buffer[ERROR_CAPACITY / 2];
    struct text visible = TEXT_OVER(buffer);
    text_add(&visible, gpus->count > 0 ? "the visible GPUs are " : "no GPU is visible");
    for (int i = 0; i < gpus->count; i++)
        text_add(&visible, "%s%s", i ? "," : "", gpus->at[i].id);
    const char *variable = getenv("CUDA_VISIBLE_DEVICES");
    if (variable)
        text_add(&visible, " (CUDA_VISIBLE_DEVICES=%s)", variable);
    return FAIL(COHORT_ERR_SETTING, "gpus=%s: \"%.*s\" %s; %s", ids, (int)length, id, problem,
                buffer);
}

cohort_status gpus_select(struct gpu_list *gpus, const char *ids)
{
    struct gpu_list selected = {.count = 0};
    bool taken[MAX_GPUS] = {false};
    for (const char *id = ids;; id++) {
        const size_t length = strcspn(id, ",");
        int found = -1;
        for (int i = 0; i < gpus->count; i++) {
            if (!is_named(&gpus->at[i], id, length))
                continue;
            if (found >= 0)
                return refuse(gpus, ids, id, length, "is the start of several UUIDs");
            found = i;
        }
        if (found < 0)
            return refuse(gpus, ids, id, length, "is not visible");
        if (taken[found])
            return refuse(gpus, ids, id, length, "names a GPU for the second time");
        taken[found] = true;
        selected.at[selected.count++] = gpus->at[found];
        id += length;
        if (*id == '\0')
            break;
    }
    *gpus = selected;
    return COHORT_OK;
}

cohort_status gpus_find_bus_id(int ordinal, char *bus_id)
{
    struct gpu_list gpus;
    if (ordinal < 0)
        return COHORT_OK;
    TRY(gpus_visible(&gpus));
    if (ordinal >= gpus.count)
        return FAIL(COHORT_ERR_DEVICE, "GPU %d is not among the first %d", ordinal, gpus.count);
    memcpy(bus_id, gpus.at[ordinal].bus_id, strlen(gpus.at[ordinal].bus_id) + 1);
    return COHORT_OK;
}
