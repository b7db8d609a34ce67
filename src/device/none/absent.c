/* A host-only build has no GPUs, so no device or communicator is ever opened. */
#include "device/device.h"
#include "device/gpus.h"
#include "device/kernels.h"
#include "device/memory.h"
#include "device/nccl.h"
#include "device/pointers.h"
#include "device/timer.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter) */

#define FAILS                                                                     \
    {                                                                             \
        return FAIL(COHORT_ERR_DEVICE, "cohort was built without CUDA and NCCL"); \
    }
#define GIVES(value)  \
    {                 \
        return value; \
    }

/* clang-format off */
cohort_status gpus_visible(struct gpu_list *gpus) { gpus->count = 0; return COHORT_OK; }
void gpus_versions(int *runtime, int *driver) { *runtime = *driver = 0; }
int gpus_current(void) GIVES(0)
int gpus_chosen(void) GIVES(-1)
bool gpus_in_use(int ordinal) GIVES(false)
bool gpus_is_exclusive(int ordinal) GIVES(false)
cohort_status gpus_use(int ordinal) FAILS

cohort_status device_open(struct device **device, int ordinal, size_t staging_bytes) FAILS
cohort_status device_select(int ordinal, int *previous) FAILS
int device_current(void) GIVES(-1)
int device_holding(const void *data) GIVES(HOST_MEMORY)
cohort_status device_is_capturing(cohort_when when, bool *capturing) FAILS
cohort_status device_is_idle(void *stream, bool *is_idle) FAILS
cohort_status device_follow(struct device *device, cohort_when when) FAILS
cohort_status device_copy(struct device *device, void *to, const void *from, size_t bytes) FAILS
cohort_status device_mark(struct device *device, int mark) FAILS
cohort_status device_await(struct device *device, int mark, struct waiter *waiter) FAILS
bool device_has_shut_down(void) GIVES(false)
char *device_staging(const struct device *device) GIVES(NULL)
void device_close(struct device *device, bool has_failed) {}
void device_free_closed(void) {}
void device_restore(int previous) {}
void device_range_begin(const char *name) {}
void device_range_end(void) {}
void *device_stream(const struct device *device) GIVES(NULL)

cohort_status workspace_open(struct workspace **workspace, int ordinal, struct waiter *waiter) FAILS
cohort_status workspace_reserve(struct workspace *workspace, struct room *room, size_t bytes, bool is_pinned, struct waiter *waiter) FAILS
cohort_status workspace_upload(struct workspace *workspace, struct room *room, const void *from, size_t bytes, struct waiter *waiter) FAILS
cohort_status workspace_share(struct workspace *workspace, cohort_when when, size_t bytes, struct waiter *waiter, char **data) FAILS
cohort_status workspace_await(struct workspace *workspace, struct waiter *waiter) FAILS
bool workspace_is_in_capture(const struct workspace *workspace) GIVES(false)
cohort_status workspace_enter(struct workspace *workspace, void *stream) FAILS
cohort_status workspace_leave(struct workspace *workspace, void *stream) FAILS
cohort_status workspace_is_idle(const struct workspace *workspace, bool *is_idle) FAILS
cohort_status workspace_launch(const struct workspace *workspace, enum kernel kernel, const struct kernel_job *job, void *stream) FAILS
void workspace_close(struct workspace *workspace, bool has_failed) {}

cohort_status device_memory_allocate(struct device_memory *memory, struct waiter *waiter) FAILS
cohort_status device_memory_allocate_registered(struct device_memory *memory, struct nccl_route *route) FAILS
void device_memory_retire(struct device_memory *memory, struct nccl_route *route, struct waiter *waiter) {}
void device_memory_free(struct device_memory *memory, struct waiter *waiter) {}

cohort_status nccl_load(int *version) FAILS
void nccl_ask_for_overlap(void) {}
cohort_status nccl_open(struct nccl_route **route, struct nccl_site site) FAILS
cohort_status nccl_split(struct nccl_route **route, const struct nccl_site *site, int color, struct nccl_route *parent) FAILS
cohort_status nccl_drain(struct nccl_route *route) FAILS
cohort_status nccl_start_on_stream(struct nccl_route *route, const struct nccl_batch *batch, void *stream, uint64_t label) FAILS
cohort_status nccl_start_call_on_stream(struct nccl_route *route, const struct call *call, const struct transfers *transfers, uint64_t label) FAILS
cohort_status nccl_start(struct nccl_route *route, const struct nccl_batch *batch, struct nccl_ticket **ticket) FAILS
cohort_status nccl_test(struct nccl_ticket *ticket, bool *done) FAILS
cohort_status nccl_wait(struct nccl_ticket *ticket) FAILS
cohort_status nccl_look(struct nccl_route *route, uint64_t *completed) FAILS
cohort_status nccl_poll(struct nccl_route *route, struct stream_progress *progress) FAILS
cohort_status nccl_check_stream(const struct nccl_route *route, void *stream) FAILS
struct nccl_abilities nccl_abilities(const struct nccl_route *route) GIVES((struct nccl_abilities){0})
struct backlog nccl_ticket_backlog(const struct nccl_route *route) GIVES((struct backlog){0})
bool nccl_has_stream_calls(struct nccl_route *route) GIVES(false)
bool nccl_close(struct nccl_route *route) GIVES(true)
void nccl_release(struct nccl_route *route) {}
bool nccl_abort(struct nccl_route *route) GIVES(true)
void nccl_abort_all(void) {}

bool timer_start(struct timer *timer, cohort_when when, void **idle_stream) GIVES(false)
bool timer_stop(const struct timer *timer, cohort_when when, void *idle_stream) GIVES(false)
bool timer_read(const struct timer *timer, double *seconds) GIVES(true)
void timer_destroy(const struct timer *timer) {}
void timer_destroy_stream(void *idle_stream) {}

bool pointers_find_driver(void) GIVES(false)
struct holder pointer_holder(const void *data) GIVES((struct holder){.gpu = NO_GPU})
cohort_status pointers_load_runtime(void) FAILS
cohort_status pointer_start_copy(struct pitched to, struct pitched from, size_t width, size_t rows, int gpu) FAILS
cohort_status pointer_await_copies(int gpu, void (*pause)(void)) FAILS
cohort_status pointer_allocate(void **data, size_t bytes, int gpu) FAILS
cohort_status pointer_pin(void *data, size_t bytes, int gpu) FAILS
void pointer_free(void *data, int gpu) {}
/* clang-format on */

/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */
