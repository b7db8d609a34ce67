/* Who and where a rank is. An instance has one for each of its ranks, kept once per node. */
#pragma once

#include <stdint.h>

enum { HOST_NAME_CAPACITY = 64 };

/* Where a rank's cores lie; -1 where its cpuset spans several. */
struct locality {
    int package, cache;
};

struct identity {
    char host[HOST_NAME_CAPACITY];
    int pid;
    uint64_t pid_namespace; /* 0 if /proc numbers the processes in another */
    uint64_t process;       /* tells it from all others, in every instance */
    struct locality locality;
};
