/* Fault injection: GPUSIM_FAULT and gpusim_inject. */
#include "gpusim/cuda/process.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const char *const names[FAULT_COUNT] = {
    [FAULT_ASYNC] = "async",      [FAULT_STICKY] = "sticky",     [FAULT_STALL] = "stall",
    [FAULT_SLOW] = "slow",        [FAULT_INIT] = "init",         [FAULT_CONNECT] = "connect",
    [FAULT_ABORT] = "abort-hang", [FAULT_QUERY] = "query-hang",  [FAULT_IMAGE] = "image",
    [FAULT_FATBIN] = "fatbin",    [FAULT_REGISTER] = "register", [FAULT_SPLIT] = "split"};

/* 0 is unarmed; otherwise the fault strikes once this has counted down to 1. */
static atomic_long chances[FAULT_COUNT];

static void arm_one(char *entry)
{
    const char *name = strsep(&entry, "@");
    char *end = NULL;
    const long chance = entry ? strtol(entry, &end, 10) : 1;
    if (entry && (*end || chance < 1))
        sim_violation("fault %s@%s needs a count from 1", name, entry);
    for (int fault = 0; fault < FAULT_COUNT; fault++) {
        if (strcmp(name, names[fault]) == 0) {
            chances[fault] = chance;
            return;
        }
    }
    sim_violation("unknown fault \"%s\": use async, sticky, stall, slow, init, split, connect, "
                  "abort-hang, query-hang, image, fatbin or register",
                  name);
}

static void arm(const char *list)
{
    for (int fault = 0; fault < FAULT_COUNT; fault++)
        chances[fault] = 0;
    char *copy = strdup(list);
    for (char *rest = copy; rest && *rest;)
        arm_one(strsep(&rest, ","));
    free(copy);
}

static void arm_from_environment(void)
{
    const long rank =
        sim_number("OMPI_COMM_WORLD_RANK",
                   sim_number("PMIX_RANK", sim_number("PMI_RANK", sim_number("SLURM_PROCID", 0))));
    const char *list = getenv("GPUSIM_FAULT");
    if (list && sim_number("GPUSIM_FAULT_RANK", rank) == rank)
        arm(list);
}

static pthread_once_t once = PTHREAD_ONCE_INIT;

long sim_inject(const char *list)
{
    pthread_once(&once, arm_from_environment);
    arm(list);
    return 0;
}

bool sim_fault(enum fault fault)
{
    pthread_once(&once, arm_from_environment);
    long left = chances[fault];
    while (left > 1 && !atomic_compare_exchange_weak(&chances[fault], &left, left - 1))
        continue;
    return left == 1;
}
