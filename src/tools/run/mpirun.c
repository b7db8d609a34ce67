#include "tools/run/mpirun.h"

#include "launch/network.h"
#include "tools/run/hosts.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool mpirun_is_hydra(void)
{
    for (const char *path = getenv("PATH"); path && *path; path += *path == ':') {
        const int length = (int)strcspn(path, ":");
        char *mpirun = formatted("%.*s/mpirun", length, path);
        char *hydra = formatted("%.*s/mpiexec.hydra", length, path);
        char *real = realpath(mpirun, NULL);
        const bool found = real;
        /* MPICH links it to Hydra; Intel MPI has a script beside Hydra. */
        const bool is_hydra =
            found && (strstr(real, "hydra") || (strcmp(real, mpirun) == 0 && !access(hydra, X_OK)));
        free(real);
        free(hydra);
        free(mpirun);
        if (found)
            return is_hydra;
        path += length;
    }
    return false;
}

bool mpirun_has_host_file(void)
{
    static const char *const names[] = {"*_MCA_*_hostfile=?*", "*HYDRA_HOST_FILE=?*"};
    for (char **entry = environ; *entry; entry++)
        for (size_t i = 0; i < COUNT_OF(names); i++)
            if (fnmatch(names[i], *entry, 0) == 0)
                return true;
    return false;
}

/* Open MPI 4 does, unless a variable or one of its files says otherwise. */
static bool drops_domains(void)
{
    static const char *const query[] = {"ompi_info", "--parsable", "--param", "orte",
                                        "all",       "--level",    "9",       NULL};
    char *settings = output_of(query);
    const bool drops = settings && strstr(settings, ":orte_keep_fqdn_hostnames:value:false");
    free(settings);
    return drops;
}

static bool has_domain(const char *host)
{
    return strchr(host, '.') && !network_is_numeric(host);
}

/* In a list the mapper knows this host by any name, and looks each up. It keeps the domains. */
static void rename_for_list(struct plan *plan)
{
    int host = 0;
    while (host < plan->hosts.count && !has_domain(plan->hosts.at[host]))
        host++;
    if (host == plan->hosts.count || !drops_domains())
        return;
    for (; host < plan->hosts.count; host++) {
        const char *name = plan->hosts.at[host];
        if (!has_domain(name) || network_is_this_host(name))
            continue;
        char *short_name = without_domain(name);
        plan_rename(plan, host, short_name);
        free(short_name);
    }
}

/* In a file the mapper drops the domains, but knows this host by its own name only. */
static void rename_for_file(struct plan *plan)
{
    for (int host = 0; host < plan->hosts.count; host++)
        if (names_this_host(plan->hosts.at[host]))
            plan_rename(plan, host, this_host());
}

void mpirun_rename_for_open_mpi(struct plan *plan)
{
    if (plan_fits_in_argument(plan))
        rename_for_list(plan);
    else
        rename_for_file(plan);
}
