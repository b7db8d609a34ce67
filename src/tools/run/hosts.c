#include "tools/run/hosts.h"

#include "base/error.h"
#include "tools/run/support.h"

#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* The tree cannot point into the list, which moves as it grows. */
struct name_entry {
    const char *name;
    int index;
};

static int compare_names(const void *first, const void *second)
{
    const struct name_entry *a = first;
    const struct name_entry *b = second;
    return strcasecmp(a->name, b->name);
}

void hosts_free(struct hosts *hosts)
{
    tdestroy(hosts->by_name, free);
    for (int i = 0; i < hosts->count; i++)
        free(hosts->at[i].name);
    free(hosts->at);
    *hosts = (struct hosts){0};
}

int hosts_find(const struct hosts *hosts, const char *name)
{
    const struct name_entry *const *found =
        tfind(&(struct name_entry){.name = name}, &hosts->by_name, compare_names);
    return found ? (*found)->index : -1;
}

static cohort_status check_name(const char *name)
{
    if (!network_is_host_name(name))
        return FAIL(COHORT_ERR_ARGUMENT, "\"%s\" is not a host name", name);
    if (strspn(name, "0123456789") == strlen(name))
        return FAIL(COHORT_ERR_ARGUMENT, "\"%s\" is not a host name; give a count as HOST:%s", name,
                    name);
    return COHORT_OK;
}

static void append(struct hosts *hosts, const char *name)
{
    if (hosts->count == hosts->capacity) {
        hosts->capacity = 2 * hosts->capacity + 8;
        hosts->at = must(realloc(hosts->at, (size_t)hosts->capacity * sizeof *hosts->at));
    }
    char *copy = must(strdup(name));
    struct name_entry *entry = must(malloc(sizeof *entry));
    *entry = (struct name_entry){copy, hosts->count};
    must(tsearch(entry, &hosts->by_name, compare_names));
    hosts->at[hosts->count++] = (struct listed_host){.name = copy};
}

/* Gives the index of `name`, which is appended if it is new. */
static cohort_status intern(struct hosts *hosts, const char *name, int *index)
{
    *index = hosts_find(hosts, name);
    if (*index >= 0)
        return COHORT_OK;
    if (hosts->count == MAX_HOSTS)
        return FAIL(COHORT_ERR_ARGUMENT, "there are more than %d hosts", MAX_HOSTS);
    *index = hosts->count;
    append(hosts, name);
    return COHORT_OK;
}

int hosts_intern(struct hosts *hosts, const char *name)
{
    int index = 0;
    if (intern(hosts, name, &index) != COHORT_OK) {
        say("%s", error_text());
        _exit(EXIT_FAILURE);
    }
    return index;
}

cohort_status hosts_add(struct hosts *hosts, const char *name, int slots)
{
    TRY(check_name(name));
    int index = 0;
    TRY(intern(hosts, name, &index));
    struct listed_host *host = &hosts->at[index];
    const int added = slots > 0 ? slots : 1;
    if (added > INT_MAX - host->slots)
        return FAIL(COHORT_ERR_ARGUMENT, "%s has more than %d slots", name, INT_MAX);
    host->slots += added;
    host->limited |= slots > 0;
    return COHORT_OK;
}

/* Gives one more rank to each host that has room in this lap of its slots. Returns how many. */
static int deal_round(const struct hosts *hosts, int lap, int ranks, int *shares)
{
    int dealt = 0;
    for (int i = 0; i < hosts->count && dealt < ranks; i++) {
        const struct listed_host *host = &hosts->at[i];
        if (shares[i] / host->slots < (host->limited ? 1 : lap)) {
            shares[i]++;
            dealt++;
        }
    }
    return dealt;
}

cohort_status hosts_spread(const struct hosts *hosts, int ranks, int *shares)
{
    memset(shares, 0, (size_t)hosts->count * sizeof *shares);
    for (int left = ranks, lap = 1; left > 0;) {
        int dealt = deal_round(hosts, lap, left, shares);
        if (dealt == 0)
            dealt = deal_round(hosts, ++lap, left, shares);
        if (dealt == 0)
            return FAIL(
                COHORT_ERR_ARGUMENT,
                "%d ranks do not fit in the hosts' %d slots; lower -n, or add hosts or slots",
                ranks, ranks - left);
        left -= dealt;
    }
    return COHORT_OK;
}

char *without_domain(const char *host)
{
    return must(strndup(host, network_is_numeric(host) ? strlen(host) : strcspn(host, ".")));
}

bool names_this_host(const char *host)
{
    if (network_is_numeric(host))
        return network_is_this_host(host);
    char *given = without_domain(host);
    char *own = without_domain(this_host());
    const bool found = strcasecmp(given, this_host()) == 0 || strcasecmp(host, own) == 0 ||
                       strcasecmp(host, this_host()) == 0 || network_is_loopback(given);
    free(given);
    free(own);
    return found;
}
