#include "failure/stage/stage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct stage stage;

void expect(bool holds, const char *condition, int line)
{
    if (holds)
        return;
    printf("stage: failed on rank %d, line %d: %s\n%s\n", stage.rank, line, condition,
           cohort_last_error());
    fflush(stdout);
    _exit(99);
}

bool variant_is(const char *name)
{
    return strcmp(stage.variant, name) == 0;
}

void nap(double seconds)
{
    struct timespec left = {.tv_sec = (time_t)seconds};
    left.tv_nsec = (long)(1e9 * (seconds - (double)left.tv_sec));
    while (nanosleep(&left, &left) != 0)
        continue;
}

void stay_away(void)
{
    for (;;)
        nap(60);
}

void strike(void)
{
    FILE *file = fopen("struck", "a");
    EXPECT(file && fclose(file) == 0);
}

cohort_status sum(cohort_group *group, cohort_when when)
{
    return cohort_allreduce(stage.send, stage.recv, COUNT, COHORT_F64, COHORT_SUM, group, when);
}

void start(void)
{
    static double buffers[2][ROOM];
    EXPECT(cohort_init(MPI_COMM_WORLD, NULL, &stage.world) == COHORT_OK);
    stage.size = cohort_size(stage.world);
    stage.send = stage.on_device ? device_memory(sizeof buffers[0]) : buffers[0];
    stage.recv = stage.on_device ? device_memory(sizeof buffers[1]) : buffers[1];
    if (stage.on_device)
        open_stream();
    EXPECT(!cohort_broadcast(stage.send, COUNT, COHORT_F64, 0, stage.world, cohort_now()));
    EXPECT(!sum(stage.world, cohort_now()));
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(!cohort_set(stage.world, getenv("DEADLINES")));
    strike();
}

static int number_in(const char *variable, int otherwise)
{
    const char *value = getenv(variable);
    return value ? (int)strtol(value, NULL, 10) : otherwise;
}

static void join_cast(void)
{
    char host[64] = "";
    gethostname(host, sizeof host - 1);
    FILE *cast = fopen("cast", "a");
    EXPECT(cast != NULL);
    fprintf(cast, "%d %s %d\n", stage.rank, host, (int)getpid());
    fclose(cast);
}

static const struct scene *find_scene(const char *name)
{
    const struct scene *const lists[] = {mismatch_scenes, absence_scenes, innocent_scenes,
                                         device_scenes};
    for (size_t list = 0; list < sizeof lists / sizeof *lists; list++)
        for (const struct scene *scene = lists[list]; scene->name; scene++)
            if (strcmp(scene->name, name) == 0)
                return scene;
    return NULL;
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    const struct scene *scene = argc > 1 ? find_scene(argv[1]) : NULL;
    if (!scene) {
        fprintf(stderr, "usage: stage SCENE [VARIANT]\n");
        return 2;
    }
    const char *buffers = getenv("BUFFERS");
    stage.on_device = buffers && strcmp(buffers, "device") == 0;
    stage.variant = argc > 2 ? argv[2] : "";
    stage.rank = number_in("PMIX_RANK", number_in("PMI_RANK", 0));
    stage.culprit = number_in("CULPRIT", 1);
    stage.is_culprit = stage.rank == stage.culprit;
    join_cast();

    if (!scene->starts_itself)
        start();
    scene->act();
    cohort_finalize(&stage.world);
    printf("stage: rank %d is through\n", stage.rank);
    return 0;
}
