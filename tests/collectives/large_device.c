/* Counts and offsets past 2^31 in device memory, on two ranks. Only a few bytes are looked at. */
#include "harness.h"
#include "memory.h"

static const size_t past_int = ((size_t)1 << 31) + 4099;
static unsigned char *data;

static void put(size_t at, int value)
{
    REQUIRE_CUDA(cudaMemset(data + at, value, 1));
}

static unsigned char get(size_t at)
{
    unsigned char value = 0;
    REQUIRE_CUDA(cudaMemcpy(&value, data + at, 1, cudaMemcpyDefault));
    return value;
}

static void a_count_in_a_broadcast(cohort_group *group)
{
    const size_t places[] = {0, INT32_MAX, (size_t)INT32_MAX + 1, past_int - 1, past_int};
    for (int i = 0; i < 5; i++)
        put(places[i], 10 * world_rank + i);
    EXPECT_OK(cohort_broadcast(data, past_int, COHORT_U8, 1, group, cohort_now()));
    for (int i = 0; i < 4; i++)
        EXPECT_EQUAL(get(places[i]), 10 + i);
    EXPECT_EQUAL(get(past_int), 10 * world_rank + 4);
}

static void an_offset_in_an_allgatherv(cohort_group *group)
{
    put(1, 50 + world_rank);
    EXPECT_OK(cohort_allgatherv(data + 1, 1, data, (size_t[]){1, 1}, (size_t[]){0, past_int},
                                COHORT_U8, group, cohort_now()));
    EXPECT_EQUAL(get(0), 50);
    EXPECT_EQUAL(get(past_int), 51);
}

static void on_both_routes(void)
{
    static const char *const routes[][2] = {{"backend=nccl", "nccl"}, {"backend=mpi", "staged"}};
    data = memory_allocate(DEVICE, past_int + 1);
    for (int i = 0; i < 2; i++) {
        struct team team = team_make(routes[i][0]);
        a_count_in_a_broadcast(team.group);
        an_offset_in_an_allgatherv(team.group);
        CU_ASSERT_STRING_EQUAL(cohort_last_route(team.group), routes[i][1]);
        team_free(&team);
    }
    memory_free(DEVICE, data);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(on_both_routes)};
    return RUN_IN_WORLD(tests, argc, argv);
}
