#include "line.h"

#include <string.h>

enum { OWN = 5, POINTS = OWN + 2 };

static int64_t value_at(int rank, int point)
{
    return 1000 * (rank + 1) + point;
}

static struct buffer make_field(const struct team *team, enum memory memory, bool is_reduced)
{
    const int below = (team->rank + team->size - 1) % team->size;
    const int above = (team->rank + 1) % team->size;
    int64_t values[POINTS];
    struct buffer field = buffer_make(memory, sizeof values, 0);
    for (int point = 0; point < POINTS; point++)
        values[point] = value_at(team->rank, point);
    memcpy(field.before, values, sizeof values);
    if (is_reduced) {
        values[1] += value_at(below, OWN + 1);
        values[OWN] += value_at(above, 0);
    } else {
        values[0] = value_at(below, OWN);
        values[OWN + 1] = value_at(above, 1);
    }
    memcpy(field.wanted, values, sizeof values);
    return field;
}

struct line line_add(const struct team *team, enum memory memory, cohort_plan **plan)
{
    const struct line line = {make_field(team, memory, false), make_field(team, memory, true)};
    const cohort_axis axis = {(size_t)team->rank * OWN, OWN, 1, 0, 1};
    cohort_halo *halo = NULL;
    EXPECT_OK(cohort_halo_grid(&axis, 1, COHORT_STAR, 1, COHORT_I64, team->group, &halo));
    /* One array for both calls, since the plan has its own copies. */
    void *fields[] = {line.updated.data};
    EXPECT_OK(cohort_halo_update(fields, 1, halo, cohort_planned(plan)));
    fields[0] = line.reduced.data;
    EXPECT_OK(cohort_halo_reduce(fields, 1, COHORT_SUM, halo, cohort_planned(plan)));
    EXPECT_OK(cohort_halo_free(&halo));
    return line;
}

void line_load(const struct line *line, void *stream)
{
    buffer_load(&line->updated, stream);
    buffer_load(&line->reduced, stream);
}

void line_check(const struct line *line, void *stream)
{
    buffer_fetch(&line->updated, stream);
    buffer_fetch(&line->reduced, stream);
    EXPECT_EQUAL(buffer_difference(&line->updated), NO_DIFFERENCE);
    EXPECT_EQUAL(buffer_difference(&line->reduced), NO_DIFFERENCE);
}

void line_free(struct line *line)
{
    buffer_free(&line->updated);
    buffer_free(&line->reduced);
}
