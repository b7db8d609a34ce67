/* Host names and lists of them, as Slurm, host files and command lines write them. */
#pragma once

#include "cohort.h"
#include "launch/network.h"

enum { MAX_HOSTS = 1 << 16 };

struct listed_host {
    char *name;
    int slots;    /* a mention without a count adds one */
    bool limited; /* a count was given, so the host takes no more ranks than its slots */
};

/* In the order of first mention. Starts zeroed; needs hosts_free even after an error. */
struct hosts {
    struct listed_host *at;
    int count, capacity;
    void *by_name; /* a tsearch tree */
};

void hosts_free(struct hosts *hosts);

/* The index of `name`, in any case, or -1. */
int hosts_find(const struct hosts *hosts, const char *name);

/* Gives the index of `name`. A new name is appended unchecked, with no slots; one beyond
 * MAX_HOSTS ends the process. */
int hosts_intern(struct hosts *hosts, const char *name);

/* `slots` is 0 for a mention without a count. */
cohort_status hosts_add(struct hosts *hosts, const char *name, int slots);

/* Adds a list such as "gpu-a-[008-011],r[1-2]n[01-02],head:4". */
cohort_status hosts_add_list(struct hosts *hosts, const char *list);

/* Adds the lines of a host file: "HOSTS", "HOSTS:N" or "HOSTS slots=N". Errors name the line. */
cohort_status hosts_add_file(struct hosts *hosts, const char *path);

/* Deals `ranks` out as evenly as the slots allow, earlier hosts first: host h gets shares[h]. */
cohort_status hosts_spread(const struct hosts *hosts, int ranks, int *shares);

/* An address stays whole. The caller frees the result. */
char *without_domain(const char *host);

/* By its spelling or as an address, with no name looked up. */
bool names_this_host(const char *host);
