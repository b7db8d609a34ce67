/* One call on a halo, from its start until it is done. A halo keeps its runs for later calls. */
#pragma once

#include "dispatch/halo/halo.h"

/* Starts each message that the host carries, so that its receiver can tell what the sender meant.
 */
struct halo_header {
    int16_t kind, memory;
    int32_t op, halo, field_count;
};

struct halo_run {
    struct packer packer; /* first, so that its functions find the run */
    cohort_halo *halo;
    struct halo_header header;
    bool is_busy;
    struct buffer fields;
    /* The sends and then the receives, by rising rank. An `index` is that of the neighbour. */
    struct transfers transfers;
    struct buffer packed, spare;
    struct host_exchange exchange;
    struct device_run *on_device;
    struct halo_run *next;
};

/* For a planned call: a run that has its fields and its header, and stays the caller's while it
 * `is_busy`. NULL if there is no memory. */
struct halo_run *halo_take_run(const struct plan *plan);

/* Lists the run's messages, each `header_bytes` longer than its points, without their `data`.
 * `*bytes` is their sum. */
cohort_status halo_list_transfers(struct halo_run *run, size_t header_bytes, size_t *bytes);

/* Words the error if a peer's message does not start with this run's header, or is not whole. */
cohort_status halo_check_header(const struct halo_run *run, int peer, const char *message,
                                bool is_whole);

/* ---- on_host.c ---- */

cohort_status halo_start_on_host(struct halo_run *run, const struct plan *plan);

/* Starts the run's `exchange`, with a header in each message. */
cohort_status halo_start_messages(struct halo_run *run, const struct plan *plan,
                                  struct packer packer);

/* ---- on_device.c ---- */

/* Local, for a halo on a rank with a GPU. It loads the kernels, and takes no memory there. */
cohort_status halo_device_open(cohort_halo *halo);
void halo_device_close(cohort_halo *halo);

/* Fails if a neighbour on this node has been seen to pass the other kind of memory to this call.
 * Under NCCL the two would wait for each other on different routes. */
cohort_status halo_compare_memory(const struct halo_run *run, const struct plan *plan);
COLD cohort_status halo_explain_memory(const struct halo_run *run, int peer);

/* Sets the route of a call on device memory, or refuses it. */
cohort_status halo_plan_on_device(struct plan *plan);
cohort_status halo_start_on_device(struct halo_run *run, struct plan *plan);

/* With `waits`, `*done` is set unless it fails. */
cohort_status halo_poll_on_device(struct halo_run *run, struct plan *plan, bool waits, bool *done);
