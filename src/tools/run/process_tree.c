#include "tools/run/process_tree.h"

#include "base/number.h"
#include "tools/run/support.h"

#include <dirent.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 5, PAUSE_MILLISECONDS = 10 };

struct process {
    pid_t id, parent;
};

void process_tree_adopt_orphans(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static pid_t parent_of(pid_t process)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/stat", process);
    FILE *file = fopen(text, "re");
    if (!file)
        return -1;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    /* "PID (NAME) S PARENT ...", where the name may hold anything. */
    const char *cursor = strrchr(text, ')');
    if (!cursor || strlen(cursor) < strlen(") S 1"))
        return -1;
    cursor += strlen(") S ");
    return number_take(&cursor);
}

static size_t list_processes(struct process **all)
{
    size_t count = 0;
    DIR *folder = opendir("/proc");
    if (!folder)
        return 0;
    for (const struct dirent *entry = NULL; (entry = readdir(folder));) {
        const pid_t id = number_of(entry->d_name);
        if (id <= 0)
            continue;
        *all = must(realloc(*all, (count + 1) * sizeof **all));
        (*all)[count++] = (struct process){id, parent_of(id)};
    }
    closedir(folder);
    return count;
}

/* A breadth-first walk that gathers the descendants at the front of the list. */
void process_tree_signal(int signal)
{
    struct process *all = NULL;
    const size_t count = list_processes(&all);
    for (size_t found = 0, visited = 0; visited <= found; visited++) {
        const pid_t parent = visited ? all[visited - 1].id : getpid();
        for (size_t i = found; i < count; i++) {
            const struct process process = all[i];
            if (process.parent != parent)
                continue;
            kill(process.id, signal);
            all[i] = all[found];
            all[found++] = process;
        }
    }
    free(all);
}

void process_tree_kill(void)
{
    const double deadline = clock_seconds() + PATIENCE_SECONDS;
    for (pid_t reaped = 0; (reaped = waitpid(-1, NULL, WNOHANG)) >= 0;) {
        if (reaped > 0)
            continue;
        if (clock_seconds() > deadline) {
            say("a process of this job on %s is still alive %d s after SIGKILL; it may be stuck in "
                "a driver or a file system",
                this_host(), PATIENCE_SECONDS);
            return;
        }
        process_tree_signal(SIGKILL);
        poll(NULL, 0, PAUSE_MILLISECONDS);
    }
}
