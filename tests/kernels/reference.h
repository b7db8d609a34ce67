/* Each reduction, one element at a time and straight from its definition. */
#pragma once

#include "cohort.h"

float reference_widen(uint16_t bits, cohort_type half_type);
uint16_t reference_narrow(float value, cohort_type half_type);

/* Combines element `i` of all the inputs into `*result`. */
void reference_combine(void *result, const void *const *inputs, int input_count, size_t i,
                       cohort_type type, cohort_op op);
