#include "races/job.h"

#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_THREADS = 8 };

struct job job;

void expect(bool holds, const char *condition, const char *file, int line)
{
    if (holds)
        return;
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
    _exit(EXIT_FAILURE);
}

void nap(double seconds)
{
    usleep((useconds_t)(1e6 * seconds));
}

void job_start(void)
{
    const int log = open("log", O_WRONLY | O_CREAT | O_APPEND, 0600);
    EXPECT(log >= 0 && dup2(log, STDERR_FILENO) >= 0 && close(log) == 0);
    int level = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    EXPECT(level == MPI_THREAD_MULTIPLE);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.size);
    job.late_rank = job.size - 1;
}

static bool has_warning(const char *call, const char *group_name)
{
    char start[128];
    char middle[128];
    snprintf(start, sizeof start, "cohort: %s ", call);
    snprintf(middle, sizeof middle, " on group \"%s\" has waited", group_name);
    FILE *log = fopen("log", "r");
    EXPECT(log != NULL);
    bool found = false;
    for (char line[512]; !found && fgets(line, sizeof line, log);)
        found = strstr(line, start) && strstr(line, middle);
    fclose(log);
    return found;
}

void be_late_for(const char *call, const char *group_name)
{
    while (job.rank == job.late_rank && !has_warning(call, group_name))
        nap(0.01);
}

struct thread {
    pthread_t handle;
    void (*body)(int number);
    int number;
};

static void *run_thread(void *argument)
{
    const struct thread *thread = argument;
    thread->body(thread->number);
    return NULL;
}

void run_threads(int count, void (*body)(int number))
{
    struct thread threads[MAX_THREADS];
    EXPECT(count <= MAX_THREADS);
    for (int i = 0; i < count; i++) {
        threads[i] = (struct thread){.body = body, .number = i};
        EXPECT(pthread_create(&threads[i].handle, NULL, run_thread, &threads[i]) == 0);
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i].handle, NULL);
}
