#include "tools/run/names.h"

#include "base/error.h"
#include "launch/network.h"
#include "tools/run/support.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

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

int index_of_host(struct hosts *hosts, const char *host)
{
    int index = 0;
    if (hosts_intern(hosts, host, &index) != COHORT_OK) {
        say("%s", error_text());
        _exit(EXIT_FAILURE);
    }
    return index;
}
