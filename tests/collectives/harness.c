#include "harness.h"

#include "memory.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MAX_FAILURES = 12 };

cohort_group *world;
int world_rank, world_size;

static FILE *captured;
static int real_stderr = STDERR_FILENO;

void world_start(void)
{
    if (cohort_init(MPI_COMM_WORLD, "errors=return", &world) != COHORT_OK) {
        fprintf(stderr, "%s\n", cohort_last_error());
        exit(EXIT_FAILURE);
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
}

void world_stop(void)
{
    test_stream_free();
    if (cohort_finalize(&world) != COHORT_OK) {
        fprintf(stderr, "%s\n", cohort_last_error());
        exit(EXIT_FAILURE);
    }
}

int run_in_world(const struct test *tests, size_t count, int argc, char **argv)
{
    world_start();
    const int status = suite_run(tests, count, argc, argv);
    world_stop();
    return status;
}

bool expect_at(const char *file, int line, bool holds, const char *format, ...)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    CU_assertImplementation(holds, (unsigned)line, "failed", file, "", CU_FALSE);
    if (!holds) {
        char text[2048];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(text, sizeof text, format, arguments);
        va_end(arguments);
        dprintf(real_stderr, "%s:%d: rank %d: %s\n", file, line, world_rank, text);
        if (CU_get_number_of_failures() >= MAX_FAILURES)
            _exit(EXIT_FAILURE);
    }
    pthread_mutex_unlock(&lock);
    return holds;
}

bool expect_equal_at(const char *file, int line, const char *what, long long got, long long wanted)
{
    return expect_at(file, line, got == wanted, "%s is %lld, not %lld", what, got, wanted);
}

bool expect_status_at(const char *file, int line, cohort_status got, cohort_status wanted,
                      const char *const *words)
{
    const char *text = got == COHORT_OK ? "" : cohort_last_error();
    bool holds = expect_at(file, line, got == wanted, "got %s, not %s: %s", cohort_status_name(got),
                           cohort_status_name(wanted), text);
    for (; holds && *words; words++)
        holds = expect_at(file, line, strstr(text, *words), "no \"%s\" in: %s", *words, text);
    return holds;
}

bool expect_route_at(const char *file, int line, const cohort_group *group, const char *route)
{
    const char *taken = cohort_last_route(group);
    return expect_at(file, line, strcmp(taken, route) == 0, "the route was \"%s\", not \"%s\"",
                     taken, route);
}

struct place {
    char host[MPI_MAX_PROCESSOR_NAME], gpu[128];
};

struct team team_of(cohort_group *group, const char *settings)
{
    struct team team = {.group = group, .settings = settings};
    if (!group)
        return team;
    MPI_Comm comm = cohort_comm(group);
    MPI_Comm_rank(comm, &team.rank);
    MPI_Comm_size(comm, &team.size);

    struct place mine = {0};
    gethostname(mine.host, sizeof mine.host - 1);
    if (cohort_device(group) >= 0)
        gpu_identity(mine.gpu, sizeof mine.gpu);
    struct place *places = allocate((size_t)team.size, sizeof mine);
    MPI_Allgather(&mine, sizeof mine, MPI_BYTE, places, sizeof mine, MPI_BYTE, comm);

    team.nccl = mine.gpu[0] && !strstr(settings, "backend=mpi");
    for (int a = 0; a < team.size; a++)
        for (int b = 0; b < a; b++) {
            *(strcmp(places[a].host, places[b].host) == 0 ? &team.shm : &team.spans_nodes) = true;
            team.nccl &= memcmp(&places[a], &places[b], sizeof mine) != 0;
        }
    team.shm &= !strstr(settings, "shm=off");
    free(places);
    return team;
}

struct team team_make(const char *settings)
{
    cohort_group *group = NULL;
    if (!EXPECT_OK(cohort_group_split(world, 0, 0, settings, &group)))
        exit(EXIT_FAILURE);
    return team_of(group, settings);
}

void team_free(struct team *team)
{
    EXPECT_OK(cohort_group_free(&team->group));
}

void capture_begin(void)
{
    captured = tmpfile();
    real_stderr = dup(STDERR_FILENO);
    if (!captured || real_stderr < 0)
        abort();
    dup2(fileno(captured), STDERR_FILENO);
}

const char *capture_end(void)
{
    static char text[1 << 16];
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    real_stderr = STDERR_FILENO;
    rewind(captured);
    text[fread(text, 1, sizeof text - 1, captured)] = '\0';
    fclose(captured);
    return text;
}

int occurrences(const char *text, const char *word)
{
    int count = 0;
    for (; (text = strstr(text, word)); text++)
        count++;
    return count;
}

uint64_t mix(uint64_t seed, uint64_t value)
{
    uint64_t bits = (seed + 1) * 0x9e3779b97f4a7c15U + value;
    for (int round = 0; round < 2; round++)
        bits = (bits ^ bits >> 31) * 0xd1342543de82ef95U;
    return bits ^ bits >> 32;
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(max_size(count, 1), size);
    if (!memory) {
        fprintf(stderr, "no memory for %zu elements of %zu bytes\n", count, size);
        exit(EXIT_FAILURE);
    }
    return memory;
}

void sleep_microseconds(long microseconds)
{
    nanosleep(&(struct timespec){microseconds / 1000000, microseconds % 1000000 * 1000}, NULL);
}

size_t resident_bytes(void)
{
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file))
        abort();
    fclose(file);
    return strtoul(line + strcspn(line, " "), NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}
