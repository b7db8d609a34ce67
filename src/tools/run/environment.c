#include "tools/run/environment.h"

#include "base/error.h"
#include "launch/network.h"
#include "tools/run/gpu.h"

#include <stdlib.h>
#include <string.h>

#define PMPI_LIBRARY "libcohort_pmpi.so"

enum { MAX_NOTES = 32 };

static struct note {
    const char *name, *source;
    bool was_set;
} notes[MAX_NOTES];
static int note_count;

static void note(const char *name, const char *source)
{
    if (note_count < MAX_NOTES)
        notes[note_count++] = (struct note){name, source, getenv(name)};
}

/* Frees `value`. */
static void set(const char *name, char *value, const char *source)
{
    setenv(name, value, 1);
    free(value);
    note(name, source);
}

static char *library_in(const char *folder, const char *relative)
{
    char *path = formatted("%s/%s/" PMPI_LIBRARY, folder, relative);
    char *found = realpath(path, NULL);
    free(path);
    return found;
}

/* The way from bindir to libdir, which still holds after the installed tree has been moved. */
static char *installed_library(const char *folder)
{
    static const char bindir[] = BINDIR "/";
    static const char libdir[] = LIBDIR "/";
    size_t shared = 0;
    for (size_t i = 0; bindir[i] && bindir[i] == libdir[i]; i++)
        shared = bindir[i] == '/' ? i + 1 : shared;
    char *above = formatted("%s", folder);
    for (const char *rest = bindir + shared; (rest = strchr(rest, '/')); rest++)
        if (strrchr(above, '/'))
            *strrchr(above, '/') = '\0';
    char *found = library_in(above, libdir + shared);
    free(above);
    return found ? found : library_in(LIBDIR, ".");
}

/* The caller frees the path. */
static cohort_status find_pmpi_library(char **path)
{
    const char *program = this_program();
    char *folder = formatted("%.*s", (int)(basename(program) - program - 1), program);
    *path = library_in(folder, "../../pmpi/.libs"); /* the build tree */
    if (!*path)
        *path = installed_library(folder);
    free(folder);
    if (!*path)
        return FAIL(COHORT_ERR_LAUNCH, "--preload cannot find " PMPI_LIBRARY " in " LIBDIR
                                       "; install cohort with its shared libraries");
    if (strpbrk(*path, " :"))
        return FAIL(COHORT_ERR_LAUNCH,
                    "--preload cannot use %s, since LD_PRELOAD splits a path at a space or colon; "
                    "install cohort under a path with neither",
                    *path);
    return COHORT_OK;
}

/* Last, since sanitizers and profilers expect to come first. */
static cohort_status preload(bool only_check)
{
    char *path = NULL;
    const cohort_status status = find_pmpi_library(&path);
    const char *others = getenv("LD_PRELOAD");
    if (status == COHORT_OK && !only_check)
        set("LD_PRELOAD",
            others && *others ? formatted("%s:%s", others, path) : formatted("%s", path),
            "--preload");
    free(path);
    return status;
}

static cohort_status set_endpoints(const struct identity *identity, int start_port)
{
    const struct node_map *map = &identity->map;
    int *taken = must(calloc((size_t)map->names.count, sizeof *taken));
    char *all = NULL;
    size_t size = 0;
    FILE *list = must(open_memstream(&all, &size));
    bool fit = true;
    for (int rank = 0; rank < map->size; rank++) {
        const int node = map->node_of[rank];
        const int port = start_port + taken[node]++;
        fit &= port <= HIGHEST_PORT;
        fprintf(list, "%s%s:%d", rank ? "," : "", map->addresses.at[node], port);
        if (rank == identity->job.rank)
            set("PADDLE_CURRENT_ENDPOINT", formatted("%s:%d", map->addresses.at[node], port),
                map->source);
    }
    fclose(list);
    free(taken);
    set("PADDLE_TRAINER_ENDPOINTS", all, map->source);
    if (size + sizeof "PADDLE_TRAINER_ENDPOINTS=" > LONGEST_ARGUMENT)
        return FAIL(COHORT_ERR_LAUNCH,
                    "--paddle's endpoints for %d ranks take %zu bytes, which is more than Linux "
                    "allows in PADDLE_TRAINER_ENDPOINTS",
                    map->size, size);
    return fit ? COHORT_OK
               : FAIL(COHORT_ERR_LAUNCH,
                      "--start-port %d leaves too few ports for a node's ranks; give a lower one",
                      start_port);
}

static cohort_status set_paddle(const struct options *options, const struct identity *identity,
                                const char *gpu_source)
{
    const struct framework_job *job = &identity->job;
    if (identity->map.size != job->size)
        return FAIL(COHORT_ERR_LAUNCH, "--paddle needs every rank's host, and the launcher does "
                                       "not give them; start the job with cohort-run -n");
    set("PADDLE_TRAINER_ID", formatted("%d", job->rank), identity->source.rank);
    set("PADDLE_TRAINERS_NUM", formatted("%d", job->size), identity->source.size);
    if (job->device >= 0)
        set("FLAGS_selected_gpus", formatted("%d", job->device), gpu_source);
    else
        unsetenv("FLAGS_selected_gpus");
    static const char *const proxies[] = {"http_proxy", "https_proxy"};
    for (size_t i = 0; i < COUNT_OF(proxies); i++) {
        note(proxies[i], "--paddle");
        unsetenv(proxies[i]);
    }
    return set_endpoints(identity, options->number[OPTION_START_PORT]);
}

/* Accelerate makes its device current only if DEVICE_VARIABLE does not name one. With no GPU it
 * joins the ranks into one job only if it is told to use the CPU. */
static void set_accelerate(const struct framework_job *job, const struct gpu_wish *wish)
{
    static const char use_cpu[] = "ACCELERATE_USE_CPU";
    unsetenv(DEVICE_VARIABLE);
    if (job->device >= 0 || getenv(use_cpu))
        return;
    /* Accelerate may well find another maker's GPUs, so the CPU is never assumed. */
    if (wish->choice.mode == GPUS_NONE)
        set(use_cpu, formatted("true"), wish->source);
    else if (job->size > 1 && job->local_rank <= 0)
        say("warning: found no NVIDIA GPU on %s. If Accelerate finds no device either, each rank "
            "will train alone; to train together on CPUs, add --gpus none",
            this_host());
}

cohort_status environment_check(const struct options *options)
{
    struct gpu_wish wish;
    TRY(gpu_read_wish(&wish, options));
    return options->text[OPTION_PRELOAD] ? preload(true) : COHORT_OK;
}

cohort_status environment_set(const struct options *options, struct identity *identity)
{
    struct gpu_wish wish;
    char *visible = NULL;
    TRY(gpu_read_wish(&wish, options));
    TRY(gpu_choose(&wish, &identity->job, &visible));

    static const char async[] = "TORCH_NCCL_ASYNC_ERROR_HANDLING";
    note("RANK", identity->source.rank);
    note("WORLD_SIZE", identity->source.size);
    note("LOCAL_RANK", identity->source.local_rank);
    note("LOCAL_WORLD_SIZE", identity->source.local_size);
    note("NODE_RANK", identity->source.node_rank);
    note("MASTER_ADDR", identity->source.address);
    note("MASTER_PORT", identity->source.port);
    note(async, getenv(async) ? async : "default");
    note(DEVICE_VARIABLE, options->text[OPTION_ACCELERATE] ? "--accelerate" : wish.source);
    if (visible)
        set("CUDA_VISIBLE_DEVICES", visible, wish.source);
    /* cohort_init in the program must not go back to a list that the option overrode. */
    if (options->text[OPTION_GPUS] && getenv("COHORT_GPUS"))
        set("COHORT_GPUS", formatted("%s", options->text[OPTION_GPUS]), wish.source);
    TRY(framework_export(&identity->job));

    if (!getenv("PYTHONUNBUFFERED"))
        set("PYTHONUNBUFFERED", formatted("1"), "default");
    if (options->text[OPTION_ACCELERATE])
        set_accelerate(&identity->job, &wish);
    if (options->text[OPTION_PADDLE])
        TRY(set_paddle(options, identity, wish.source));
    return options->text[OPTION_PRELOAD] ? preload(false) : COHORT_OK;
}

void environment_explain(const struct options *options, const struct identity *identity)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = must(open_memstream(&text, &size));
    for (const struct note *each = notes; each < notes + note_count; each++) {
        const char *value = getenv(each->name);
        fprintf(file, "  %s%s%s (%s)\n", each->name, value ? "=" : " is unset", value ? value : "",
                each->source ? each->source : "not known");
    }
    const char *log_dir = options->text[OPTION_LOG_DIR];
    fprintf(file, "  logs: %s (%s)\n  grace: %d s (%s)\n  command: ", log_dir ? log_dir : "none",
            log_dir ? "--log-dir" : "default", options->number[OPTION_GRACE],
            options->text[OPTION_GRACE] ? "--grace" : "default");
    print_command(file, options->command);
    fclose(file);
    say("rank %d on %s\n%.*s", identity->job.rank, this_host(), (int)size - 1, text);
    free(text);
}

void environment_print(FILE *file)
{
    for (const struct note *each = notes; each < notes + note_count; each++) {
        const char *value = getenv(each->name);
        if (!value)
            continue;
        fprintf(file, "%s=", each->name);
        print_quoted(file, value);
        fputc(' ', file);
    }
    const char *command = "env ";
    for (const struct note *each = notes; each < notes + note_count; each++) {
        if (each->was_set && !getenv(each->name)) {
            fprintf(file, "%s-u %s ", command, each->name);
            command = "";
        }
    }
}
