#include "launch/framework.h"

#include "base/error.h"
#include "base/log.h"
#include "base/number.h"
#include "launch/network.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* These repeat MASTER_ADDR and MASTER_PORT where the value was not the user's. */
#define CHOSEN_ADDRESS "MASTER_ADDR_BY_COHORT"
#define CHOSEN_PORT "MASTER_PORT_BY_COHORT"

static const char *users_variable(const char *name, const char *chosen_name)
{
    const char *value = getenv(name);
    const char *chosen = getenv(chosen_name);
    return value && *value && !(chosen && strcmp(value, chosen) == 0) ? value : NULL;
}

static bool is_address(const char *text)
{
    if (strchr(text, ':') || text[strspn(text, "0123456789.")] == '\0')
        return network_is_numeric(text);
    return network_is_host_name(text) && !strchr(text, '@');
}

static cohort_status read_address(struct master *master, const char *address, bool many_nodes)
{
    if (!is_address(address))
        return FAIL(COHORT_ERR_SETTING,
                    "MASTER_ADDR is \"%s\"; it can be a host name or an IP address, with no port",
                    address);
    if (many_nodes && network_is_loopback(address))
        return FAIL(COHORT_ERR_SETTING,
                    "MASTER_ADDR is \"%s\", which the job's other nodes cannot reach; leave it "
                    "unset to get rank 0's address",
                    address);
    snprintf(master->address, sizeof master->address, "%s", address);
    return COHORT_OK;
}

cohort_status framework_read_master(struct master *master, const char *address, const char *port,
                                    bool many_nodes)
{
    address = address ? address : users_variable("MASTER_ADDR", CHOSEN_ADDRESS);
    port = port ? port : users_variable("MASTER_PORT", CHOSEN_PORT);
    *master = (struct master){
        .port = port ? number_of(port) : 0, .users_address = address, .users_port = port};
    if (port && (master->port < 1 || master->port > HIGHEST_PORT))
        return FAIL(COHORT_ERR_SETTING, "MASTER_PORT is \"%s\"; it can be 1 to %d", port,
                    HIGHEST_PORT);
    return address ? read_address(master, address, many_nodes) : COHORT_OK;
}

void framework_doubt_master(const struct master *master, int log_threshold)
{
    if (master->users_address && !network_is_this_host(master->address))
        log_at(log_threshold, LOG_WARN,
               "MASTER_ADDR is \"%s\", which is not an address of rank 0's host; leave it unset to "
               "get one that is",
               master->address);
}

/* An empty value removes the variable. */
static cohort_status set_text(const char *name, const char *value)
{
    if ((*value ? setenv(name, value, 1) : unsetenv(name)) != 0)
        return FAIL(COHORT_ERR_MEMORY, "no memory to set %s", name);
    return COHORT_OK;
}

static cohort_status set_number(const char *name, int number)
{
    char value[16] = "";
    if (number >= 0)
        snprintf(value, sizeof value, "%d", number);
    return set_text(name, value);
}

static cohort_status export_master(const struct master *master)
{
    const int port = master->port > 0 ? master->port : -1;
    TRY(set_text("MASTER_ADDR", master->address));
    TRY(set_text(CHOSEN_ADDRESS, master->users_address ? "" : master->address));
    TRY(set_number("MASTER_PORT", port));
    return set_number(CHOSEN_PORT, master->users_port ? -1 : port);
}

cohort_status framework_export(const struct framework_job *job)
{
    TRY(set_number("RANK", job->rank));
    TRY(set_number("WORLD_SIZE", job->size));
    TRY(set_number("LOCAL_RANK", job->local_rank));
    TRY(set_number("LOCAL_WORLD_SIZE", job->local_size));
    TRY(set_number("NODE_RANK", job->node_rank));
    TRY(export_master(&job->master));

    char device[24] = "cpu";
    if (job->device >= 0)
        snprintf(device, sizeof device, "cuda:%d", job->device);
    TRY(set_text(DEVICE_VARIABLE, device));

    /* PyTorch still reads the older names, and blocking waits exclude asynchronous handling. */
    static const char *const choices[] = {"TORCH_NCCL_ASYNC_ERROR_HANDLING",
                                          "NCCL_ASYNC_ERROR_HANDLING", "TORCH_NCCL_BLOCKING_WAIT",
                                          "NCCL_BLOCKING_WAIT"};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        const char *value = getenv(choices[i]);
        if (value && *value && (strstr(choices[i], "ASYNC") || strcmp(value, "0") != 0))
            return COHORT_OK;
    }
    return set_text(choices[0], "1");
}
