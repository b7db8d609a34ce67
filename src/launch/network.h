/* The little TCP that it takes to find an address and a port that other nodes can use.
 * Addresses are numeric text. Every socket is closed on exec. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

#define LOOPBACK "127.0.0.1"

enum { HOST_CAPACITY = 256, ADDRESS_CAPACITY = 48, MAX_ADDRESSES = 16, HIGHEST_PORT = 65535 };

struct addresses {
    int count;
    char at[MAX_ADDRESSES][ADDRESS_CAPACITY];
};

/* Writes the endpoint's address, or "". False if it has none, or only a link-local one. */
bool network_spell(const struct sockaddr *endpoint, char address[ADDRESS_CAPACITY]);

/* Those of this host that another might reach, IPv4 first. */
struct addresses network_addresses(void);

/* Listen on a free port of every address, or of LOOPBACK. Return the socket, or -1 and errno. */
int network_listen(int *port);
int network_listen_on_loopback(int *port);

/* Opens a loopback listener's port on every other address too. Returns a second socket, or -1. */
int network_listen_beyond_loopback(int port);

/* A port that was free a moment ago, or -1. */
int network_free_port(void);

/* Returns the socket, or -1 with errno set. */
int network_connect(const char *address, int port, int milliseconds);

/* Names go on to ssh's command line, so none may look like an option or a piece of shell. */
bool network_is_host_name(const char *name);

/* Whether `host` is an address rather than a name. */
bool network_is_numeric(const char *host);

/* By its spelling alone; `host` may be a name. */
bool network_is_loopback(const char *host);

/* Looks `host` up. */
bool network_is_this_host(const char *host);
