#include "monitor/profile/file.h"

#include "base/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* The page, its style and its scripts; see monitor/local.mk. */
extern const void *const page_parts[];

static cohort_status fail_to_write(const char *path)
{
    return FAIL(COHORT_ERR_SETTING, "profile is \"%s\", which cannot be written: %s", path,
                strerror(errno));
}

/* ---- At the start ---- */

static cohort_status try_writing(const char *path)
{
    const int flags = O_WRONLY | O_CLOEXEC | O_NONBLOCK;
    const bool is_new = access(path, F_OK) != 0;
    const int file = open(path, flags | O_CREAT, 0666);
    if (file < 0)
        return fail_to_write(path);
    close(file);
    /* By its real name, since the path may be a link to where the file will be. */
    char *made = is_new ? realpath(path, NULL) : NULL;
    if (made)
        unlink(made);
    free(made);
    return COHORT_OK;
}

/* One variable reaches every instance of a job, and the jobs that it spawns. */
static bool is_first_instance(const struct identity *directory, int ranks, int number)
{
    MPI_Comm parent = MPI_COMM_NULL;
    PMPI_Comm_get_parent(&parent);
    bool has_first_rank = false;
    for (int rank = 0; rank < ranks; rank++)
        has_first_rank = has_first_rank || directory[rank].job_rank == 0;
    return has_first_rank && number == 1 && parent == MPI_COMM_NULL;
}

cohort_status profile_file_choose(const char *given, const struct identity *directory, int ranks,
                                  char **path)
{
    static _Atomic int instances;
    char mark[HOST_NAME_CAPACITY + 32] = "";
    const int number = ++instances;
    if (!is_first_instance(directory, ranks, number))
        snprintf(mark, sizeof mark, "-%s-%d-%d", directory->host, directory->pid, number);
    /* The program may change its folder before the end. */
    char *folder = given[0] == '/' ? NULL : getcwd(NULL, 0);
    const char *extension = strrchr(given, '.');
    if (asprintf(path, "%s%s%.*s%s%s", folder ? folder : "", folder ? "/" : "",
                 (int)(extension - given), given, mark, extension) < 0)
        *path = NULL;
    free(folder);
    return *path ? try_writing(*path) : fail_for_memory(strlen(given));
}

/* ---- At the end ---- */

/* Copies the page up to its next @MARK@, and returns what follows that. */
static const char *write_up_to_mark(FILE *file, const char *page)
{
    const char *mark = strchr(page, '@');
    fwrite(page, 1, (size_t)(mark - page), file);
    return strchr(mark + 1, '@') + 1;
}

static void write_page(FILE *file, const struct figures *figures)
{
    const char *rest = write_up_to_mark(file, page_parts[0]);
    fputs(page_parts[1], file);
    rest = write_up_to_mark(file, rest);
    json_write_figures(file, figures);
    rest = write_up_to_mark(file, rest);
    for (const void *const *script = &page_parts[2]; *script; script++)
        fputs(*script, file);
    fputs(rest, file);
}

cohort_status profile_file_write(const char *path, const struct figures *figures)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return fail_to_write(path);
    (strcasecmp(strrchr(path, '.'), ".html") == 0 ? write_page : json_write_figures)(file, figures);
    const bool has_failed = ferror(file);
    return fclose(file) != 0 || has_failed ? fail_to_write(path) : COHORT_OK;
}
