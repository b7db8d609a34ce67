#include "monitor/profile/lifetime.h"

#include "base/buffer.h"
#include "base/library.h"
#include "monitor/monitor.h"
#include "monitor/profile/file.h"

#include <dlfcn.h>
#include <string.h>

/* ---- The start ---- */

/* The profile that another copy of the library keeps. NULL if there is none, or if these settings
 * ask for a file other than that profile's. */
static struct profile *find_profile_of_job(const struct settings *settings)
{
    struct profile *found = NULL;
    /* Another profiler would take the request for an order of its own. */
    int (*pcontrol)(int level, ...) = NULL;
    Dl_info owner = {0};
    if (library_find("MPI_Pcontrol", &pcontrol) &&
        dladdr(dlsym(RTLD_DEFAULT, "MPI_Pcontrol"), &owner) &&
        strstr(basename(owner.dli_fname), "libcohort"))
        pcontrol(PROFILE_REQUEST, PACKAGE_VERSION, sizeof *found, &found);
    return found && (!settings->profile[0] || strcmp(settings->profile, found->file) == 0) ? found
                                                                                           : NULL;
}

/* `window` is empty unless the node shares one. */
static cohort_status create(const struct monitor *world, struct window window,
                            bool is_oversubscribed)
{
    const int own = window.base ? world->layout->local_rank : 0;
    if (!window.base)
        TRY(window_open_private(&window, sizeof(struct table)));
    struct profile *made = profile_create(window, own, world->layout->size);
    if (!made)
        return COHORT_ERR_MEMORY;
    made->is_oversubscribed = is_oversubscribed;
    memcpy(made->file, world->settings->profile, sizeof made->file);
    profile_start(made, world->instance->profile.start);
    /* Threads may make their groups at once. */
    struct profile *none = NULL;
    if (!atomic_compare_exchange_strong(&world->instance->profile.data, &none, made))
        profile_destroy(made);
    return COHORT_OK;
}

static cohort_status open_for_world(const struct monitor *world, struct window_site site,
                                    bool is_oversubscribed)
{
    struct instance_profile *profile = &world->instance->profile;
    struct profile *of_job = find_profile_of_job(world->settings);
    profile->is_borrowed = of_job != NULL;
    TRY_MPI(MPI_Allreduce, MPI_IN_PLACE, &profile->is_borrowed, 1, MPI_C_BOOL, MPI_LAND, site.comm);
    if (profile->is_borrowed) {
        profile->data = of_job;
        return COHORT_OK;
    }
    const bool writes = world->layout->rank == 0 && world->settings->profile[0];
    TRY(error_share(writes
                        ? profile_file_choose(world->settings->profile, world->instance->directory,
                                              world->layout->size, &profile->path)
                        : COHORT_OK,
                    site.comm));
    struct window window = {0};
    if (window_open(&window, sizeof(struct table), site) != COHORT_OK)
        window = (struct window){0};
    TRY(error_agree(create(world, window, is_oversubscribed), site.comm));
    /* Again, now that the ranks have met. */
    profile_start(profile->data, clock_ticks());
    return COHORT_OK;
}

cohort_status profile_join(struct monitor *monitor, struct window_site site, uint64_t key,
                           bool is_oversubscribed)
{
    struct instance_monitor *instance = monitor->instance;
    if (monitor == instance->world)
        instance->profile.start = clock_ticks();
    if (!monitor->settings->stats)
        return COHORT_OK;
    if (monitor == instance->world)
        TRY(open_for_world(monitor, site, is_oversubscribed));
    else if (!instance->world->settings->stats)
        TRY(error_agree(instance->profile.data
                            ? COHORT_OK
                            : create(instance->world, (struct window){0}, is_oversubscribed),
                        site.comm));
    monitor->profile = instance->client->times_its_calls ? NULL : instance->profile.data;
    monitor->key = key;
    monitor_use_settings(monitor);
    return COHORT_OK;
}

/* ---- The end ---- */

/* A file that cannot be written by now is no reason to fail a run that has ended well. */
static void publish(const struct figures *figures, const char *path)
{
    char note[ERROR_CAPACITY] = "";
    if (path && profile_file_write(path, figures) == COHORT_OK)
        snprintf(note, sizeof note, "The full profile is in %s", path);
    else if (path)
        snprintf(note, sizeof note, "error: %s", error_text());
    screen_print(figures, note);
}

cohort_status profile_report(const struct monitor *world)
{
    const struct instance_profile *profile = &world->instance->profile;
    bool is_wanted = profile->data && !profile->is_borrowed;
    TRY_MPI(MPI_Allreduce, MPI_IN_PLACE, &is_wanted, 1, MPI_C_BOOL, MPI_LOR, world->comm);
    if (!is_wanted)
        return COHORT_OK;
    struct figures figures = {.layout = world->layout, .directory = world->instance->directory};
    const cohort_status status = figures_gather(&figures, profile->data, world->comm);
    if (status == COHORT_OK && world->layout->rank == 0)
        publish(&figures, profile->path);
    figures_free(&figures);
    return status;
}

void profile_release(struct instance_profile *profile)
{
    if (!profile->is_borrowed)
        profile_destroy(profile->data);
    free(profile->path);
}
