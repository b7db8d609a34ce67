#include "failure/faults/faults.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct job job;

void expect(bool holds, const char *condition, int line)
{
    if (holds)
        return;
    printf("faults: failed on rank %d, line %d: %s\n%s\n", job.rank, line, condition,
           cohort_last_error());
    fflush(stdout);
    _exit(99);
}

bool variant_is(const char *name)
{
    return strcmp(job.variant, name) == 0;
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

void note_fault(void)
{
    FILE *file = fopen("fault-time", "a");
    EXPECT(file && fclose(file) == 0);
}

cohort_status sum(cohort_group *group, cohort_when when)
{
    return cohort_allreduce(job.send, job.recv, COUNT, COHORT_F64, COHORT_SUM, group, when);
}

void start(void)
{
    static double buffers[2][ROOM];
    EXPECT(cohort_init(MPI_COMM_WORLD, NULL, &job.world) == COHORT_OK);
    job.size = cohort_size(job.world);
    job.send = job.on_device ? device_memory(sizeof buffers[0]) : buffers[0];
    job.recv = job.on_device ? device_memory(sizeof buffers[1]) : buffers[1];
    if (job.on_device)
        open_stream();
    EXPECT(!cohort_broadcast(job.send, COUNT, COHORT_F64, 0, job.world, cohort_now()));
    EXPECT(!sum(job.world, cohort_now()));
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(!cohort_set(job.world, getenv("DEADLINES")));
    note_fault();
}

int number_in(const char *variable, int otherwise)
{
    const char *value = getenv(variable);
    return value ? (int)strtol(value, NULL, 10) : otherwise;
}

static void write_pid(void)
{
    char host[64] = "";
    gethostname(host, sizeof host - 1);
    FILE *pids = fopen("pids", "a");
    EXPECT(pids != NULL);
    fprintf(pids, "%d %s %d\n", job.rank, host, (int)getpid());
    fclose(pids);
}

void await_pids(int size)
{
    for (int lines = 0; lines < size; nap(0.01)) {
        FILE *pids = fopen("pids", "r");
        lines = 0;
        for (int letter = 0; pids && (letter = fgetc(pids)) != EOF;)
            lines += letter == '\n';
        if (pids)
            fclose(pids);
    }
}

static const struct scenario *find_scenario(const char *name)
{
    const struct scenario *const lists[] = {
        mismatch_scenarios, absence_scenarios, healthy_scenarios,  device_scenarios,
        abort_scenarios,    ring_scenarios,    neighbour_scenarios};
    for (size_t list = 0; list < sizeof lists / sizeof *lists; list++)
        for (const struct scenario *scenario = lists[list]; scenario->name; scenario++)
            if (strcmp(scenario->name, name) == 0)
                return scenario;
    return NULL;
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    const struct scenario *scenario = argc > 1 ? find_scenario(argv[1]) : NULL;
    if (!scenario) {
        fprintf(stderr, "usage: faults SCENARIO [VARIANT]\n");
        return 2;
    }
    const char *buffers = getenv("BUFFERS");
    job.on_device = buffers && strcmp(buffers, "device") == 0;
    job.variant = argc > 2 ? argv[2] : "";
    job.rank = number_in("PMIX_RANK", number_in("PMI_RANK", 0));
    job.culprit = number_in("CULPRIT", 1);
    job.is_culprit = job.rank == job.culprit;
    write_pid();

    if (!scenario->starts_itself)
        start();
    scenario->run();
    cohort_finalize(&job.world);
    printf("faults: rank %d is through\n", job.rank);
    return 0;
}
