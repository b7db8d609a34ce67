#include "tools/run/plan.h"

#include "base/error.h"
#include "tools/run/hosts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_OPTION = 32 };

static cohort_status spread(struct plan *plan, struct hosts *hosts, const struct options *options)
{
    if (options->text[OPTION_HOSTFILE])
        TRY(hosts_add_file(hosts, options->text[OPTION_HOSTFILE]));
    else if (!options->text[OPTION_HOSTS])
        return COHORT_OK;
    else if (hosts_add_list(hosts, options->text[OPTION_HOSTS]) != COHORT_OK)
        return FAIL(COHORT_ERR_ARGUMENT, "--hosts: %s", error_text());
    plan->shares = must(calloc((size_t)hosts->count, sizeof *plan->shares));
    TRY(hosts_spread(hosts, options->number[OPTION_RANKS], plan->shares));
    for (int host = 0; host < hosts->count && plan->shares[host] > 0; host++)
        words_add(&plan->hosts, "%s", hosts->at[host].name);
    return COHORT_OK;
}

cohort_status plan_make(struct plan *plan, const struct options *options)
{
    struct hosts hosts = {0};
    const cohort_status status = spread(plan, &hosts, options);
    hosts_free(&hosts);
    return status;
}

void plan_free(struct plan *plan)
{
    words_free(&plan->hosts);
    free(plan->shares);
}

void plan_rename(struct plan *plan, int host, const char *name)
{
    char *copy = must(strdup(name));
    free(plan->hosts.at[host]);
    plan->hosts.at[host] = copy;
}

bool plan_fits_in_argument(const struct plan *plan)
{
    size_t length = LONGEST_OPTION;
    for (int host = 0; host < plan->hosts.count; host++)
        length += (strlen(plan->hosts.at[host]) + 1) * (size_t)plan->shares[host];
    return length <= LONGEST_ARGUMENT;
}

/* The caller frees the text, which ends with a separator. */
static char *host_of_each_rank(const struct plan *plan, char separator)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = must(open_memstream(&text, &size));
    for (int host = 0; host < plan->hosts.count; host++)
        for (int i = 0; i < plan->shares[host]; i++)
            fprintf(file, "%s%c", plan->hosts.at[host], separator);
    fclose(file);
    return text;
}

char *plan_as_list(const struct plan *plan)
{
    char *list = host_of_each_rank(plan, ',');
    list[strlen(list) - 1] = '\0';
    return list;
}

cohort_status plan_as_file(const struct plan *plan, bool keep, char **path)
{
    const char *variable = getenv("TMPDIR");
    const char *folder = variable && *variable ? variable : P_tmpdir;
    char *name = formatted("%s/cohort-run-hosts.XXXXXX", folder);
    char *lines = host_of_each_rank(plan, '\n');
    const int file = mkostemp(name, O_CLOEXEC);
    cohort_status status = COHORT_OK;
    if (file < 0 || !write_all(file, lines, strlen(lines)))
        status = FAIL(COHORT_ERR_LAUNCH, "cannot write a list of hosts in %s: %s", folder,
                      strerror(errno));
    else
        *path = keep ? must(strdup(name)) : formatted("/proc/%d/fd/%d", getpid(), file);
    if (file >= 0 && (!keep || status != COHORT_OK))
        unlink(name);
    free(lines);
    free(name);
    return status;
}
