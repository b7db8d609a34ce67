/* cohort's own kernels, and the memory that they work in. The GPU must be current in the calling
 * thread, and a `stream` is a cudaStream_t. */
#pragma once

#include "base/call.h"
#include "base/wait.h"
#include "device/kernels/job.h"

/* The memory of one halo. All of it stays in place until the workspace is closed, since a graph may
 * refer to it. */
struct workspace;

struct room {
    char *data;
    size_t bytes;
};

/* Loads the kernels, which a first launch would otherwise do, and wait there for NCCL's kernels. */
cohort_status workspace_open(struct workspace **workspace, int ordinal, struct waiter *waiter);

/* Freeing waits for every kernel on the GPU. So the memory serves later workspaces, once the work
 * in this one is done, until workspace_free_closed. What a graph has held is not used again.
 * Any GPU may be current for these two. */
void workspace_close(struct workspace *workspace, bool has_failed);
void workspace_free_closed(void);

/* Replaces a room that is too small, without its contents. That may wait for every kernel on the
 * GPU; it drives MPI meanwhile, unless `waiter` is NULL. It is allowed during a capture. */
cohort_status workspace_reserve(struct workspace *workspace, struct room *room, size_t bytes,
                                bool is_pinned, struct waiter *waiter);

/* workspace_reserve, and a copy from the host that is complete on return. */
cohort_status workspace_upload(struct workspace *workspace, struct room *room, const void *from,
                               size_t bytes, struct waiter *waiter);

/* workspace_reserve, of a room that work shares with all that is put in order with it. Replays keep
 * no order among graphs, so each capture has a room of its own. */
cohort_status workspace_share(struct workspace *workspace, cohort_when when, size_t bytes,
                              struct waiter *waiter, char **data);

/* Work on a stream stands between these two. They keep its memory from the next workspace. They put
 * all work outside graphs in order, and also the branches of one graph. */
cohort_status workspace_enter(struct workspace *workspace, void *stream);
cohort_status workspace_leave(struct workspace *workspace, void *stream);

/* Is the work that has entered being captured? */
bool workspace_is_in_capture(const struct workspace *workspace);

/* Has the latest work outside graphs finished? The second waits for that. */
cohort_status workspace_is_idle(const struct workspace *workspace, bool *is_idle);
cohort_status workspace_await(struct workspace *workspace, struct waiter *waiter);

cohort_status workspace_launch(const struct workspace *workspace, enum kernel kernel,
                               const struct kernel_job *job, void *stream);
