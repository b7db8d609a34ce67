#include "base/window.h"

#include "base/buffer.h"
#include "base/wait.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Relaxed would do: it is only a name, and 0 while no window has one. */
static _Atomic uint64_t key_in_use;

struct name {
    char text[40];
};

/* What the node's first rank tells the others of the file that it has made. */
struct address {
    struct name path;
    dev_t device;
    ino_t inode;
};

static struct name name_for(uint64_t key)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "/dev/shm/cohort-%016" PRIx64, key);
    return name;
}

static size_t stride_for(size_t part_bytes)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return (part_bytes + page - 1) / page * page;
}

static cohort_status map(struct window *window, size_t stride, int parts, int file)
{
    const int flags = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    void *base = mmap(NULL, stride * (size_t)parts, PROT_READ | PROT_WRITE, flags, file, 0);
    if (base == MAP_FAILED)
        return fail_for_memory(stride * (size_t)parts);
    *window = (struct window){base, stride, parts, .has_file = false};
    return COHORT_OK;
}

cohort_status window_open_private(struct window *window, size_t part_bytes)
{
    return map(window, stride_for(part_bytes), 1, -1);
}

/* ---- Room ---- */

/* Of each part. */
static size_t eager_bytes(size_t stride, const struct window_site *site)
{
    return stride - site->lazy_bytes;
}

static cohort_status refuse(size_t stride, const struct window_site *site, const char *why)
{
    return FAIL(COHORT_ERR_MEMORY, "/dev/shm cannot give %s%zu KiB to each of %d ranks: %s",
                site->unused_on_node ? "up to " : "", eager_bytes(stride, site) >> 10,
                site->layout->local_size, why);
}

/* MPI takes its pages only as it needs them, and dies of SIGBUS if there are none. A rank's segment
 * has up to 4 MiB in Open MPI 4, and 16 MiB in Open MPI 5. A small window gets more leeway. */
static size_t room_for_mpi(size_t capacity, size_t stride, int ranks)
{
    enum { SMALL_PART = 128 << 10, LEAST = 4 << 20, AMPLE = 16 << 20 };
    const size_t ample = min_size(capacity / 2, (size_t)ranks * AMPLE);
    return stride <= SMALL_PART ? ample : max_size(ample, (size_t)ranks * LEAST);
}

/* Passing this limit raises SIGXFSZ. */
static bool is_past_limit(size_t file_bytes)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < file_bytes;
}

/* Without a set size, a file system has no capacity here, and room for anything. */
struct room {
    size_t capacity, kept, spare;
};

static struct room room_beside(int file, size_t stride, int mpi_ranks)
{
    struct statvfs space;
    if (fstatvfs(file, &space) != 0 || space.f_blocks == 0)
        return (struct room){.spare = SIZE_MAX};
    const size_t capacity = space.f_blocks * space.f_frsize;
    const size_t kept = room_for_mpi(capacity, stride, mpi_ranks);
    return (struct room){capacity, kept, max_size(space.f_bavail * space.f_frsize, kept) - kept};
}

bool window_file_may_grow(int file, size_t end, size_t bytes, int mpi_ranks)
{
    /* All ranks of the node may be asking just now. */
    return !is_past_limit(end) &&
           room_beside(file, SIZE_MAX, mpi_ranks).spare / (size_t)mpi_ranks >= bytes;
}

/* `bytes` are yet to be taken. */
static cohort_status check_room(int file, size_t stride, size_t bytes,
                                const struct window_site *site)
{
    if (is_past_limit(stride * (size_t)site->layout->local_size))
        return refuse(stride, site, "ulimit -f forbids so large a file");
    const struct room room = room_beside(file, stride, site->mpi_ranks);
    if (room.spare >= bytes)
        return COHORT_OK;
    char why[80];
    snprintf(why, sizeof why, "of its %zu KiB, %zu KiB are kept free for MPI", room.capacity >> 10,
             room.kept >> 10);
    return refuse(stride, site, why);
}

static cohort_status take_own_part(struct window *window, int file, size_t stride,
                                   const struct window_site *site)
{
    const size_t used = eager_bytes(stride, site) - site->unused_bytes;
    /* Other groups may be opening windows at the same time, so each rank looks again. */
    TRY(check_room(file, stride, used, site));
    int code = used ? EINTR : 0;
    /* Reserving the pages now rules out SIGBUS later, and is this rank's first touch. */
    while (code == EINTR)
        code = posix_fallocate(file, (off_t)stride * site->layout->local_rank, (off_t)used);
    return code ? refuse(stride, site, strerror(code))
                : map(window, stride, site->layout->local_size, file);
}

/* ---- Lazy bytes ---- */

static bool can_spare(size_t bytes, int mpi_ranks)
{
    const int folder = open("/dev/shm", O_PATH | O_CLOEXEC);
    if (folder < 0)
        return false;
    const bool has_room = window_file_may_grow(folder, 0, bytes, mpi_ranks);
    close(folder);
    return has_room;
}

/* The window's file is closed by now, and MADV_POPULATE_WRITE needs Linux 5.14. So the kernel
 * writes to the pages first: where a store of this process would raise SIGBUS, it gives EFAULT. */
static bool populate(char *start, size_t bytes)
{
    const int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    if (zeros < 0)
        return false;
    size_t done = 0;
    while (done < bytes) {
        const ssize_t got = read(zeros, start + done, bytes - done);
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EINTR)
            break;
    }
    close(zeros);
    return done == bytes;
}

bool window_take(const struct window *window, char *start, size_t bytes)
{
    return can_spare(bytes, window->mpi_ranks) && populate(start, bytes);
}

void window_give_back(char *start, size_t bytes)
{
    /* A page that begins before `start` is still in use. */
    const size_t kept = stride_for((uintptr_t)start) - (uintptr_t)start;
    /* If it fails, the pages go with the window. */
    if (bytes > kept)
        (void)madvise(start + kept, bytes - kept, MADV_REMOVE);
}

/* ---- Sharing the file ---- */

static cohort_status create(int *file, struct address *address, size_t stride, uint64_t key,
                            bool keeps_name, const struct window_site *site)
{
    const struct name name = name_for(key);
    *file = open(name.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (*file >= 0 && !keeps_name)
        unlink(name.text);
    struct stat status;
    if (*file < 0 || fstat(*file, &status) != 0)
        return refuse(stride, site, strerror(errno));
    *address = (struct address){name, status.st_dev, status.st_ino};
    if (!keeps_name)
        snprintf(address->path.text, sizeof address->path.text, "/proc/%d/fd/%d", getpid(), *file);
    const size_t parts = (size_t)site->layout->local_size;
    TRY(check_room(*file, stride, eager_bytes(stride, site) * parts - site->unused_on_node, site));
    /* Lazy bytes must lie within the file too. */
    return ftruncate(*file, (off_t)(stride * parts)) == 0 ? COHORT_OK
                                                          : refuse(stride, site, strerror(errno));
}

static cohort_status share_address(struct address *address, const struct window_site *site)
{
    const struct layout *layout = site->layout;
    if (layout->local_rank > 0)
        return CALL_MPI(MPI_Recv, address, sizeof *address, MPI_BYTE, layout->local_ranks[0],
                        TAG_WINDOW, site->comm, MPI_STATUS_IGNORE);
    for (int local = 1; local < layout->local_size; local++)
        TRY_MPI(MPI_Send, address, sizeof *address, MPI_BYTE, layout->local_ranks[local],
                TAG_WINDOW, site->comm);
    return COHORT_OK;
}

static cohort_status find(int *file, const struct address *address)
{
    /* In another namespace the path may lead to any file, which must not be opened. */
    struct stat status;
    if (stat(address->path.text, &status) == 0 && status.st_dev == address->device &&
        status.st_ino == address->inode)
        *file = open(address->path.text, O_RDWR | O_CLOEXEC);
    return *file >= 0 ? COHORT_OK
                      : FAIL(COHORT_ERR_UNSUPPORTED, "the ranks of one node do not share /dev/shm");
}

/* An empty address tells the node's other ranks that there is no file. The caller's error_agree
 * then tells them why. */
static cohort_status join(struct window *window, int *file, size_t stride, uint64_t key,
                          bool keeps_name, const struct window_site *site)
{
    const bool creates = site->layout->local_rank == 0;
    struct address address = {0};
    const cohort_status created =
        creates ? create(file, &address, stride, key, keeps_name, site) : COHORT_OK;
    if (created != COHORT_OK)
        address = (struct address){0};
    TRY(share_address(&address, site));
    if (!address.path.text[0])
        return created;
    if (!creates)
        TRY(find(file, &address));
    return take_own_part(window, *file, stride, site);
}

/* Collective. COHORT_ERR_UNSUPPORTED if a rank could not reach its node's file. */
static cohort_status open_shared(struct window *window, size_t stride, uint64_t key,
                                 bool keeps_name, const struct window_site *site)
{
    int file = -1;
    const cohort_status status = error_agree(
        site->layout->local_size == 1 ? map(window, stride, 1, -1)
                                      : join(window, &file, stride, key, keeps_name, site),
        site->comm);
    window->has_file = file >= 0 && site->keeps_file;
    window->file = file;
    window->mpi_ranks = site->mpi_ranks;
    if (file >= 0 && !window->has_file)
        close(file);
    if (status != COHORT_OK)
        window_close(window);
    return status;
}

cohort_status window_open(struct window *window, size_t part_bytes, struct window_site site)
{
    *window = (struct window){0};
    uint64_t key = 0;
    if (getrandom(&key, sizeof key, GRND_NONBLOCK) < 0)
        key = (uint64_t)getpid() << 40 ^ (uint64_t)(1e9 * clock_seconds());
    cohort_status status = open_shared(window, stride_for(part_bytes), key, false, &site);
    if (status != COHORT_ERR_UNSUPPORTED)
        return status;

    /* Ranks with a container each cannot see into one another, and need the name for a moment. */
    TRY_MPI(MPI_Bcast, &key, 1, MPI_UINT64_T, 0, site.comm);
    key += (uint64_t)site.layout->node; /* nodes may be containers with one /dev/shm */
    atomic_store(&key_in_use, key);
    status = open_shared(window, stride_for(part_bytes), key, true, &site);
    unlink(name_for(key).text);
    atomic_store(&key_in_use, 0);
    return status;
}

void window_close(struct window *window)
{
    if (window->base)
        munmap(window->base, window->stride * (size_t)window->parts);
    if (window->has_file)
        close(window->file);
    *window = (struct window){0};
}

void window_remove_name(void)
{
    const uint64_t key = atomic_load(&key_in_use);
    if (key)
        unlink(name_for(key).text);
}
