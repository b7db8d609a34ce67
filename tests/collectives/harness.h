/* What the suites in this folder share. They see the library through cohort.h alone. */
#pragma once

#include "base/util.h"
#include "support/suite.h"

#include <cohort.h>
#include <stdbool.h>

/* Every rank of the job, with errors=return. */
extern cohort_group *world;
extern int world_rank, world_size;

void world_start(void);
void world_stop(void);
int run_in_world(const struct test *tests, size_t count, int argc, char **argv);
#define RUN_IN_WORLD(tests, argc, argv) run_in_world(tests, COUNT_OF(tests), argc, argv)

/* A CUnit assertion that any thread may make. It prints at once, since a hang often follows. */
PRINTF_LIKE(4) bool expect_at(const char *file, int line, bool holds, const char *format, ...);
#define EXPECT_THAT(holds, ...) expect_at(__FILE__, __LINE__, holds, __VA_ARGS__)
#define EXPECT(holds) EXPECT_THAT(holds, "%s", #holds)

bool expect_equal_at(const char *file, int line, const char *what, long long got, long long wanted);
#define EXPECT_EQUAL(got, wanted) \
    expect_equal_at(__FILE__, __LINE__, #got, (long long)(got), (long long)(wanted))

/* The call must return `wanted`, with each of the words in cohort_last_error(). */
bool expect_status_at(const char *file, int line, cohort_status got, cohort_status wanted,
                      const char *const *words);
#define EXPECT_ERROR(call, wanted, ...) \
    expect_status_at(__FILE__, __LINE__, call, wanted, (const char *const[]){__VA_ARGS__, NULL})
#define EXPECT_OK(call) EXPECT_ERROR(call, COHORT_OK, NULL)
#define EXPECT_REFUSED(call, ...) EXPECT_ERROR(call, COHORT_ERR_ARGUMENT, __VA_ARGS__)

bool expect_route_at(const char *file, int line, const cohort_group *group, const char *route);
#define EXPECT_ROUTE(group, route) expect_route_at(__FILE__, __LINE__, group, route)

/* A group, with what the design says of its routes. */
struct team {
    cohort_group *group;
    int rank, size;
    const char *settings;
    bool shm, nccl, spans_nodes;
};

/* `settings` must outlive the team, and hold any shm= or backend= that the group inherited. */
struct team team_of(cohort_group *group, const char *settings);
/* A new group of all ranks. */
struct team team_make(const char *settings);
void team_free(struct team *team);

/* Collects what this process writes to standard error. The text lasts until the next capture. */
void capture_begin(void);
const char *capture_end(void);
int occurrences(const char *text, const char *word);

/* A well-mixed hash, the source of all test data. */
uint64_t mix(uint64_t seed, uint64_t value);

/* Zeroed, and never NULL. */
void *allocate(size_t count, size_t size);
void sleep_microseconds(long microseconds);
size_t resident_bytes(void);
