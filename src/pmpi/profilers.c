#include "pmpi/profilers.h"

#include "base/log.h"
#include "base/settings.h"
#include "launch/launcher.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

/* The layer has started, or has said that it is off. */
static atomic_bool has_warned;

static const char *file_at(const void *address)
{
    Dl_info info;
    return address && dladdr(address, &info) && info.dli_fname ? info.dli_fname : "";
}

/* The file that the program's calls of the function go to, or NULL if that is the layer. */
static const char *file_ahead(const char *function)
{
    const char *file = file_at(dlsym(RTLD_DEFAULT, function));
    return file[0] && strcmp(file, file_at(&has_warned)) != 0 ? file : NULL;
}

static bool is_first_rank(void)
{
    int has_ended = 0;
    int rank = launcher_detect().rank;
    PMPI_Finalized(&has_ended);
    if (!has_ended)
        PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank <= 0;
}

void profilers_warn_of_shared_functions(int log_threshold)
{
    static const char *const routed[] = {
        "MPI_Barrier",   "MPI_Bcast",    "MPI_Allreduce", "MPI_Reduce", "MPI_Reduce_scatter_block",
        "MPI_Allgather", "MPI_Alltoall", "MPI_Gather",    "MPI_Scatter"};
    has_warned = true;
    if (!is_first_rank())
        return;
    char buffer[256];
    struct text taken = TEXT_OVER(buffer);
    const char *taker = NULL;
    for (size_t i = 0; i < COUNT_OF(routed); i++) {
        const char *file = file_ahead(routed[i]);
        if (file)
            text_add(&taken, "%s%s", taker ? ", " : "", routed[i]);
        taker = taker ? taker : file;
    }
    if (taker)
        log_at(log_threshold, LOG_WARN,
               "%s intercepts %s before the drop-in layer does, so the layer gets those calls only "
               "if they are passed on to it",
               taker, buffer);

    const char *behind = file_at(dlsym(RTLD_NEXT, "MPI_Init"));
    if (strcmp(behind, file_at(dlsym(RTLD_NEXT, "PMPI_Init"))) != 0)
        log_at(log_threshold, LOG_WARN,
               "%s comes after the drop-in layer, and so sees neither MPI_Init nor the program's "
               "communication; load only one of the two",
               behind);
}

bool profilers_take_comm_free(void)
{
    static const char *const releases[] = {
        "MPI_Comm_free",  "MPI_Comm_disconnect",  "mpi_comm_free_f08_", "mpi_comm_disconnect_f08_",
#ifdef OPEN_MPI /* other MPIs' own Fortran functions call the C ones */
        "mpi_comm_free_", "mpi_comm_disconnect_",
#endif
    };
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (file_ahead(releases[i]))
            return true;
    return false;
}

__attribute__((destructor)) void profilers_warn_if_layer_is_off(void)
{
    int has_started = 0;
    if (!has_warned)
        PMPI_Initialized(&has_started);
    if (!has_started || atomic_exchange(&has_warned, true) || !is_first_rank())
        return;
    struct settings settings;
    settings_load(&settings, NULL);
    const char *taker = file_ahead("MPI_Init");
    taker = taker ? taker : file_ahead("MPI_Init_thread");
    log_at(settings.log, LOG_WARN,
           "the drop-in layer is off, since %s started MPI without it; load only one of the two",
           taker ? taker : "the program or a profiler");
}
