/* The warnings that follow from the results, each with its remedy. It only reads figures. */
#pragma once

#include "tools/info/check/results.h"

/* A rank's share of the cores that it may run on. 0 cores means that they are unknown. */
struct core_share {
    int cores;
    int ranks; /* that may run on any of them, including this one */
};

/* `shares` has an entry for each rank. */
void advise(struct results *results, const struct core_share *shares);
