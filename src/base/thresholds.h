/* The sizes at which a host call changes its algorithm. The defaults were chosen on two cores, so
 * the setting `thresholds` can override them. All are in bytes, and the same on all ranks. */
#pragma once

#include "base/text.h"

#include <stdbool.h>
#include <stddef.h>

struct thresholds {
    size_t tree, pipeline, mapped, kernel_copy, mpi_copy, streaming, oversubscribed, post, link;
    size_t carry, leaders, leaders_gather, slice; /* between nodes */
};

struct threshold {
    const char *name;
    size_t offset;
    size_t preset, least, most;
};
enum { THRESHOLD_COUNT = sizeof(struct thresholds) / sizeof(size_t) };
extern const struct threshold threshold_table[THRESHOLD_COUNT];

struct thresholds thresholds_preset(void);

/* Applies "default", or a list such as "tree:4K, carry:0". If it is bad, this changes nothing, and
 * says in `problem` what is wrong. */
bool thresholds_read(struct thresholds *thresholds, const char *list, struct text *problem);

/* Adds those that differ from their defaults as such a list, or else "default". */
void thresholds_show(const struct thresholds *thresholds, struct text *text);

/* Adds a size as the list has it, such as "4K". */
void threshold_add_size(struct text *text, size_t bytes);
