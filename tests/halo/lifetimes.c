/* Work on a stream that outlasts its halo or its plan, on two GPUs. */
#include "streams.h"

#include <stdatomic.h>

/* It gives up in the end, since the next halo may wait for the stream. */
static void hold_stream(void *is_released)
{
    for (int naps = 0; naps < 200 && !atomic_load((atomic_bool *)is_released); naps++)
        sleep_microseconds(1000);
}

/* The second halo would take the first one's memory, and put other lists there. */
static void outlast_halo(bool is_captured)
{
    const struct team team = team_of(world, "");
    /* This leaves spare memory for two, without which the second would wait to allocate. */
    struct specimen meshes[] = {make_mesh(&team, 7), make_mesh(&team, 7)};
    for (size_t i = 0; i < COUNT_OF(meshes); i++)
        fields_run(&(struct fields){UPDATE, 1, NOW, DEVICE, .seed = 0}, &meshes[i]);
    for (size_t i = 0; i < COUNT_OF(meshes); i++)
        specimen_free(&meshes[i]);
    struct specimen first = make_mesh(&team, 9), second = make_mesh(&team, 7);
    struct fields fields = prepare(&first, UPDATE, 1, ON_STREAM, test_stream());
    struct fields next = prepare(&second, UPDATE, 1, ON_STREAM, make_stream());
    cudaGraphExec_t graph = is_captured ? capture(&fields) : NULL;
    atomic_bool is_released = false;
    REQUIRE_CUDA(cudaLaunchHostFunc(fields.stream, hold_stream, &is_released));
    if (graph) {
        REQUIRE_CUDA(cudaGraphLaunch(graph, fields.stream));
        REQUIRE_CUDA(cudaGraphExecDestroy(graph));
    } else {
        fields_start(&fields);
    }
    EXPECT_OK(cohort_halo_free(&first.halo));
    fields_start(&next);
    is_released = true;
    finish(&fields);
    finish(&next);
    REQUIRE_CUDA(cudaStreamDestroy(next.stream));
    specimen_free(&first);
    specimen_free(&second);
}

static void a_halo_can_be_freed_while_a_stream_has_its_call(void)
{
    outlast_halo(false);
}

static void a_halo_can_be_freed_while_its_graph_replays(void)
{
    outlast_halo(true);
}

/* Makes a plan of the call, runs that once on the stream, and frees it. */
static void run_as_plan(const struct fields *fields, bool is_captured)
{
    cohort_plan *plan = NULL;
    EXPECT_OK(cohort_halo_update((void *[]){fields->buffers[0].data}, 1, fields->specimen->halo,
                                 cohort_planned(&plan)));
    EXPECT_OK(cohort_plan_commit(plan));
    if (is_captured)
        REQUIRE_CUDA(cudaStreamBeginCapture(fields->stream, cudaStreamCaptureModeGlobal));
    EXPECT_OK(cohort_plan_run(plan, cohort_on_stream(fields->stream)));
    if (is_captured) {
        cudaGraphExec_t graph = end_capture(fields->stream, &(size_t){0});
        REQUIRE_CUDA(cudaGraphLaunch(graph, fields->stream));
        REQUIRE_CUDA(cudaGraphExecDestroy(graph));
    }
    cudaStreamQuery(fields->stream);
    EXPECT_OK(cohort_plan_free(&plan));
}

/* Rank 1's stream is held, so rank 0 would pack the second call over the first. */
static void a_plan_can_be_freed_while_its_run_is_under_way(void)
{
    const struct team team = team_of(world, "");
    for (int is_captured = 0; is_captured < 2; is_captured++) {
        struct specimen mesh = make_mesh(&team, 10);
        struct fields first = prepare(&mesh, UPDATE, 1, ON_STREAM, test_stream());
        struct fields second = prepare(&mesh, UPDATE, 1, ON_STREAM, make_stream());
        run_as_plan(&first, false);
        fields_check(&first);
        fields_load(&first);
        atomic_bool is_released = world_rank == 0;
        REQUIRE_CUDA(cudaLaunchHostFunc(first.stream, hold_stream, &is_released));
        run_as_plan(&first, is_captured);
        run_as_plan(&second, true);
        finish(&first);
        finish(&second);
        REQUIRE_CUDA(cudaStreamDestroy(second.stream));
        specimen_free(&mesh);
    }
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(a_halo_can_be_freed_while_a_stream_has_its_call),
                                        TEST(a_halo_can_be_freed_while_its_graph_replays),
                                        TEST(a_plan_can_be_freed_while_its_run_is_under_way)};
    return RUN_IN_WORLD(tests, argc, argv);
}
