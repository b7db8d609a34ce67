/* Host names, which launchers and users write in more than one way. */
#ifndef RUN_NAMES_H
#define RUN_NAMES_H

#include "tools/run/hosts.h"

/* An address stays whole. The caller frees the result. */
char *without_domain(const char *host);

/* By its spelling or as an address, with no name looked up. */
bool names_this_host(const char *host);

/* Appends the host if it is new. */
int index_of_host(struct hosts *hosts, const char *host);

#endif
