#include "host/window.h"

#include "base/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Relaxed would do: it is only a name, and 0 while no window is being opened. */
static _Atomic uint64_t key_in_use;

struct name {
    char text[32];
};

static struct name name_for(uint64_t key)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "/cohort-%016" PRIx64, key);
    return name;
}

/* With room for a last byte that proves the part's owner sees the same memory. */
static size_t stride_for(size_t part_bytes)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return (part_bytes / page + 1) * page;
}

static char *mark_of(const struct window *window, int local_rank)
{
    return (char *)window_part(window, local_rank) + window->stride - 1;
}

static cohort_status map(struct window *window, size_t stride, int parts, int file)
{
    const int flags = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    void *base = mmap(NULL, stride * (size_t)parts, PROT_READ | PROT_WRITE, flags, file, 0);
    if (base == MAP_FAILED)
        return fail_for_memory(stride * (size_t)parts);
    *window = (struct window){base, stride, parts};
    return COHORT_OK;
}

cohort_status window_open_private(struct window *window, size_t part_bytes)
{
    return map(window, stride_for(part_bytes), 1, -1);
}

static cohort_status attach(struct window *window, size_t stride, uint64_t key,
                            const struct layout *layout)
{
    const int file = shm_open(name_for(key).text, O_RDWR | O_CREAT, 0600);
    int code = file < 0 ? errno : EINTR;
    /* Reserving the pages now rules out SIGBUS later, and is this rank's first touch. */
    while (code == EINTR)
        code = posix_fallocate(file, (off_t)stride * layout->local_rank, (off_t)stride);
    const cohort_status status =
        code ? FAIL(COHORT_ERR_MEMORY, "/dev/shm cannot give %zu KiB to each of %d ranks: %s",
                    stride >> 10, layout->local_size, strerror(code))
             : map(window, stride, layout->local_size, file);
    if (file >= 0)
        close(file);
    if (status == COHORT_OK)
        *mark_of(window, layout->local_rank) = 1;
    return status;
}

static cohort_status check_sharing(const struct window *window, uint64_t key)
{
    /* Only the file's length shows whether the last part may be touched at all. */
    const int file = shm_open(name_for(key).text, O_RDONLY, 0);
    bool shared = file >= 0 && lseek(file, 0, SEEK_END) == (off_t)window->stride * window->parts;
    for (int part = 0; shared && part < window->parts; part++)
        shared = *mark_of(window, part);
    if (file >= 0)
        close(file);
    return shared ? COHORT_OK
                  : FAIL(COHORT_ERR_MEMORY, "the ranks of one node do not share /dev/shm");
}

cohort_status window_open(struct window *window, size_t part_bytes, uint64_t key,
                          const struct layout *layout, MPI_Comm comm)
{
    *window = (struct window){0};
    const bool alone = layout->local_size == 1;
    key += (uint64_t)layout->node; /* nodes may be containers with one /dev/shm */
    atomic_store(&key_in_use, key);

    cohort_status status = error_agree(alone ? window_open_private(window, part_bytes)
                                             : attach(window, stride_for(part_bytes), key, layout),
                                       comm);
    if (status == COHORT_OK)
        status = error_agree(alone ? COHORT_OK : check_sharing(window, key), comm);

    /* Without a name, the memory goes when the last process does, however that ends. */
    if (!alone)
        shm_unlink(name_for(key).text);
    atomic_store(&key_in_use, 0);
    if (status != COHORT_OK)
        window_close(window);
    return status;
}

void window_close(struct window *window)
{
    if (window->base)
        munmap(window->base, window->stride * (size_t)window->parts);
    *window = (struct window){0};
}

void window_remove_name(void)
{
    const uint64_t key = atomic_load(&key_in_use);
    if (key)
        shm_unlink(name_for(key).text);
}
