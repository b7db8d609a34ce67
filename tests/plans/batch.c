#include "batch.h"

#include <stdlib.h>
#include <string.h>

void batch_add(struct batch *batch, struct plan call)
{
    if (!plan_is_valid(&call) || !EXPECT(batch->count < MAX_BATCH))
        return;
    struct trial *trial = batch->trials[batch->count++] = allocate(1, sizeof *trial);
    trial_prepare(trial, batch->team, &call);
    trial->planned = &batch->plan;
    EXPECT_OK(trial_call(trial));
    /* The plan has its own copies. */
    for (enum side side = SEND; side <= RECV; side++)
        memset(trial->arguments[side].counts, 0x55, 2 * (size_t)batch->team->size * sizeof(size_t));
    trial_check_untouched(trial);
}

void batch_add_each(struct batch *batch, size_t count, enum memory memory)
{
    for (int i = 0; i < 2 * COLLECTIVE_COUNT; i++) {
        struct plan call = plan_for((enum collective)(i / 2), count, NOW, memory);
        call.in_place = i % 2;
        call.seed = mix(call.seed, (uint64_t)batch->count);
        call.root = (int)(call.seed % (uint64_t)batch->team->size);
        batch_add(batch, call);
    }
}

void run_and_wait(cohort_plan *plan, enum timing timing)
{
    cohort_request *request = NULL;
    if (!EXPECT_OK(cohort_plan_run(plan, timing == NOW     ? cohort_now()
                                         : timing == LATER ? cohort_later(&request)
                                                           : cohort_on_stream(test_stream()))))
        exit(EXIT_FAILURE);
    EXPECT_OK(cohort_wait(&request));
    if (timing == ON_STREAM)
        stream_wait(test_stream());
}

void batch_run(struct batch *batch, enum timing timing)
{
    for (int i = 0; i < batch->count; i++) {
        batch->trials[i]->stream = timing == ON_STREAM ? test_stream() : NULL;
        trial_load(batch->trials[i]);
    }
    run_and_wait(batch->plan, timing);
    for (int i = 0; i < batch->count; i++)
        trial_check(batch->trials[i]);
}

void batch_free(struct batch *batch)
{
    EXPECT_OK(cohort_plan_free(&batch->plan));
    EXPECT(batch->plan == NULL);
    for (; batch->count > 0; batch->count--) {
        trial_free(batch->trials[batch->count - 1]);
        free(batch->trials[batch->count - 1]);
    }
}
