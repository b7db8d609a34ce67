/* What a rank shares with the other ranks of its node. */
#pragma once

#include "cohort.h"
#include "tools/info/check/advice.h"

struct sharing {
    struct core_share cores;
    bool shares_gpu;
};

/* Collective. */
struct sharing find_sharing(cohort_group *world);
