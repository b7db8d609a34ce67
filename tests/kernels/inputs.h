/* Random elements of any type. Every process draws the same sequence. */
#pragma once

#include "cohort.h"

enum flavour { ANY_BITS, EDGES, ORDINARY, FLAVOUR_COUNT };

void inputs_fill(void *data, size_t count, cohort_type type, enum flavour flavour);
