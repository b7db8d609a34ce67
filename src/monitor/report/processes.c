#include "monitor/report/processes.h"

#include "base/number.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATH_CAPACITY = 64, VALUE_CAPACITY = 128 };

static bool read_start(const char *path, char *buffer, size_t capacity)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    const ssize_t length = read(file, buffer, capacity - 1);
    close(file);
    buffer[length > 0 ? length : 0] = '\0';
    return true;
}

enum process_state process_state(int pid)
{
    char path[PATH_CAPACITY];
    char line[512];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    /* /proc may hide a process that is alive. */
    if (!read_start(path, line, sizeof line))
        return kill(pid, 0) != 0 && errno == ESRCH ? PROCESS_GONE : PROCESS_UNKNOWN;
    enum { FIELDS_BEFORE_THREADS = 18 };
    const char *name_end = strrchr(line, ')');
    const char *threads = name_end;
    for (int field = 0; threads && field < FIELDS_BEFORE_THREADS; field++)
        threads = strchr(threads + 1, ' ');
    if (!threads)
        return PROCESS_UNKNOWN;
    /* The state is the first thread's, which may have ended alone. */
    const char state = name_end[2];
    if (state == 'Z' || state == 'X')
        return strtol(threads, NULL, 10) > 1 ? PROCESS_RUNNING : PROCESS_GONE;
    return state == 'T' || state == 't' ? PROCESS_STOPPED : PROCESS_RUNNING;
}

/* ---- Neighbours ---- */

/* The launcher's variables: those that a job's ranks on one node have in common, then those that
 * give the rank, innermost launcher first. */
enum { PMIX_JOB, PMIX_NODE, SLURM_JOB, SLURM_STEP, SLURM_NODE, FIRST_RANK_MARK, MARK_COUNT = 8 };
static const char *const mark_names[MARK_COUNT] = {
    "PMIX_NAMESPACE=", "PMIX_HOSTNAME=", "SLURM_JOB_ID=", "SLURM_STEP_ID=",
    "SLURM_NODEID=",   "PMIX_RANK=",     "PMI_RANK=",     "SLURM_PROCID="};

struct marks {
    char values[MARK_COUNT][VALUE_CAPACITY];
};

static void read_marks(int pid, struct marks *marks)
{
    memset(marks, 0, sizeof *marks);
    char path[PATH_CAPACITY];
    snprintf(path, sizeof path, "/proc/%d/environ", pid);
    struct stat status;
    FILE *file = stat(path, &status) == 0 && status.st_uid == geteuid() ? fopen(path, "re") : NULL;
    if (!file)
        return;
    char *entry = NULL;
    for (size_t capacity = 0; getdelim(&entry, &capacity, '\0', file) > 0;) {
        for (int mark = 0; mark < MARK_COUNT; mark++) {
            const size_t length = strlen(mark_names[mark]);
            if (strncmp(entry, mark_names[mark], length) == 0)
                snprintf(marks->values[mark], VALUE_CAPACITY, "%s", entry + length);
        }
    }
    free(entry);
    fclose(file);
}

/* The process's rank if it belongs to the same job on the same node, or -1. */
static int rank_in_job(int pid, const struct marks *own, int rank_mark)
{
    struct marks marks;
    read_marks(pid, &marks);
    if (memcmp(&marks, own, FIRST_RANK_MARK * sizeof own->values[0]) != 0)
        return -1;
    return number_of(marks.values[rank_mark]);
}

static bool is_joining(int pid)
{
    char path[PATH_CAPACITY];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = opendir(path);
    if (!threads)
        return false;
    bool found = false;
    for (const struct dirent *thread = NULL; !found && (thread = readdir(threads));) {
        char name[32];
        snprintf(path, sizeof path, "/proc/%d/task/%d/comm", pid, number_of(thread->d_name));
        found = read_start(path, name, sizeof name) && strcmp(name, JOINING_THREAD "\n") == 0;
    }
    closedir(threads);
    return found;
}

static bool runs_this_program(int pid)
{
    char path[PATH_CAPACITY];
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    struct stat own;
    struct stat other;
    return stat("/proc/self/exe", &own) == 0 && stat(path, &other) == 0 &&
           own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

/* A rank may be several processes: a wrapper, the program, its children. */
static bool stands_better_for_rank(struct local_process new, struct local_process old)
{
    return new.is_joining ||
           (!old.is_joining && runs_this_program(new.pid) && !runs_this_program(old.pid));
}

static int add_neighbour(struct local_process *found, int count, int capacity,
                         struct local_process new)
{
    int at = 0;
    while (at < count && found[at].rank < new.rank)
        at++;
    if (at < count && found[at].rank == new.rank) {
        if (stands_better_for_rank(new, found[at]))
            found[at] = new;
        return count;
    }
    if (count == capacity)
        return count;
    memmove(&found[at + 1], &found[at], (size_t)(count - at) * sizeof *found);
    found[at] = new;
    return count + 1;
}

int processes_find_neighbours(struct local_process *found, int capacity)
{
    const int self = getpid();
    struct marks own;
    read_marks(self, &own);
    int rank_mark = FIRST_RANK_MARK;
    while (rank_mark < MARK_COUNT && !own.values[rank_mark][0])
        rank_mark++;
    const bool is_marked = own.values[PMIX_JOB][0] || own.values[SLURM_STEP][0];
    DIR *all = is_marked && rank_mark < MARK_COUNT ? opendir("/proc") : NULL;
    if (!all)
        return 0;

    int count = 0;
    for (const struct dirent *entry = NULL; (entry = readdir(all));) {
        const int pid = number_of(entry->d_name);
        const int rank = pid > 0 ? rank_in_job(pid, &own, rank_mark) : -1;
        if (rank >= 0)
            count = add_neighbour(found, count, capacity,
                                  (struct local_process){rank, pid, pid == self, is_joining(pid)});
    }
    closedir(all);
    return count;
}
