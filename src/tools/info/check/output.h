/* The check's results, for people or as JSON, on standard output. */
#pragma once

#include "tools/info/check/results.h"

/* The table grows as the checks end, so a job that hangs still shows how far it came. */
void print_heading(const struct results *results);
void print_result(const struct result *result);
void print_summary(const struct results *results);

void print_results_json(const struct results *results);
