/* A periodic line of points, in equal parts, with one ghost on each side. One field is updated, and
 * another is reduced. */
#pragma once

#include "collectives/buffer.h"
#include "collectives/plan.h"

struct line {
    struct buffer updated, reduced;
};

/* Adds both calls to the plan, and frees the halo, which the plan must then keep. */
struct line line_add(const struct team *team, enum memory memory, cohort_plan **plan);

void line_load(const struct line *line, void *stream);
void line_check(const struct line *line, void *stream);
void line_free(struct line *line);
