/* Bad arguments under errors=return. A refused call takes a sequence number, so every rank makes
 * it. */
#include "trial.h"

#include <stdio.h>
#include <string.h>

enum { COUNT = 37 };

/* Spoils one argument of a good call. Returns false if the call has no such argument, or else
 * puts the words that the error must hold, apart from the call's name, in `words`. */
typedef bool spoiler(struct trial *trial, const char *words[2]);

static bool is_reduction(const struct trial *trial)
{
    return shapes[trial->plan.collective].reduces;
}

static bool is_used_by_all(const struct trial *trial, enum side side)
{
    const enum collective collective = trial->plan.collective;
    const enum use use = shapes[collective].use[side];
    if (collective == EXCHANGE || (collective == EXSCAN && side == RECV))
        return false;
    if (collective == BROADCAST)
        return side == RECV;
    return use == ONE || use == EACH || (use != NOBODY && trial->team->size == 1);
}

static const char *name_of_buffer(const struct trial *trial, enum side side)
{
    if (trial->plan.collective == BROADCAST)
        return "data";
    return side == SEND ? "send" : "recv";
}

static bool replace_buffer(struct trial *trial, enum side side, void *pointer, const char *words[2])
{
    trial->arguments[side].pointer = pointer;
    words[0] = name_of_buffer(trial, side);
    words[1] = pointer ? "MPI_IN_PLACE" : "NULL";
    return is_used_by_all(trial, side);
}

static bool null_send(struct trial *trial, const char *words[2])
{
    return replace_buffer(trial, SEND, NULL, words);
}

static bool null_recv(struct trial *trial, const char *words[2])
{
    return replace_buffer(trial, RECV, NULL, words);
}

static bool mpi_in_place_send(struct trial *trial, const char *words[2])
{
    return replace_buffer(trial, SEND, MPI_IN_PLACE, words);
}

static bool mpi_in_place_recv(struct trial *trial, const char *words[2])
{
    return replace_buffer(trial, RECV, MPI_IN_PLACE, words);
}

static bool partial_overlap(struct trial *trial, const char *words[2])
{
    const struct argument *recv = &trial->arguments[RECV];
    const size_t first = recv->offsets[0] * trial->plan.type->size;
    if (!is_used_by_all(trial, SEND) || !is_used_by_all(trial, RECV))
        return false;
    trial->arguments[SEND].pointer = (char *)recv->pointer + first + trial->plan.type->size;
    words[0] = "overlap";
    words[1] = "recv";
    return trial->arguments[SEND].packed;
}

static bool in_place_alltoall(struct trial *trial, const char *words[2])
{
    trial->arguments[SEND].pointer = trial->arguments[RECV].pointer;
    words[0] = "overlap";
    words[1] = "in place";
    return trial->plan.collective == ALLTOALL || trial->plan.collective == ALLTOALLV;
}

static bool unknown_type(struct trial *trial, const char *words[2])
{
    static const struct type unknown = {.id = 4242, .name = "unknown", .size = 4};
    trial->plan.type = &unknown;
    words[0] = "type";
    words[1] = "4242";
    return trial->plan.collective != BARRIER;
}

static bool empty_record(struct trial *trial, const char *words[2])
{
    static const struct type empty = {.id = COHORT_BYTES(0), .name = "empty", .size = 4};
    trial->plan.type = &empty;
    words[0] = "type";
    return trial->plan.collective != BARRIER;
}

static bool unknown_op(struct trial *trial, const char *words[2])
{
    trial->plan.op = (cohort_op)77;
    words[0] = "op";
    words[1] = "77";
    return is_reduction(trial);
}

static bool replace_root(struct trial *trial, int root, const char *words[2])
{
    static char value[16];
    snprintf(value, sizeof value, "%d", root);
    trial->plan.root = root;
    words[0] = "root";
    words[1] = value;
    const enum use *use = shapes[trial->plan.collective].use;
    return use[SEND] >= ONE_AT_ROOT || use[RECV] >= ONE_AT_ROOT;
}

static bool negative_root(struct trial *trial, const char *words[2])
{
    return replace_root(trial, -7, words);
}

static bool root_past_the_end(struct trial *trial, const char *words[2])
{
    return replace_root(trial, trial->team->size, words);
}

/* Times the element's size, it wraps round to 4. */
static bool overflowing_count(struct trial *trial, const char *words[2])
{
    const size_t count = ((size_t)1 << 62) + 1;
    trial->plan.count = count;
    for (enum side side = SEND; side <= RECV; side++) {
        trial->arguments[side].extent = count;
        for (int block = 0; block < trial->arguments[side].blocks; block++)
            trial->arguments[side].counts[block] = count;
    }
    words[0] = "count";
    words[1] = "4611686018427387905";
    return trial->plan.collective != BARRIER;
}

static bool has_arrays(const struct trial *trial, enum side side)
{
    return shapes[trial->plan.collective].uneven && plan_has_each(&trial->plan, side) &&
           is_used_by_all(trial, side);
}

static bool overflowing_offset(struct trial *trial, const char *words[2])
{
    const enum side side = has_arrays(trial, RECV) ? RECV : SEND;
    trial->arguments[side].packed = false;
    trial->arguments[side].offsets[0] = SIZE_MAX - 1;
    words[0] = "offset";
    words[1] = "18446744073709551614";
    return has_arrays(trial, side);
}

static bool null_counts(struct trial *trial, const char *words[2])
{
    const enum side side = has_arrays(trial, RECV) ? RECV : SEND;
    trial->arguments[side].blocks = 0;
    words[0] = "counts";
    words[1] = "NULL";
    return has_arrays(trial, side);
}

static bool count_differs_from_own_block(struct trial *trial, const char *words[2])
{
    const enum side single = has_arrays(trial, RECV) ? SEND : RECV;
    trial->arguments[single].extent = COUNT - 1;
    words[0] = "count";
    words[1] = "36";
    return has_arrays(trial, single == SEND ? RECV : SEND) && !plan_has_each(&trial->plan, single);
}

/* Uneven counts are drawn from the seed; these tests need every block to be full. */
static void fill_every_block(struct trial *trial, const struct team *team, struct plan *plan)
{
    const enum collective collective = plan->collective;
    static const enum collective even[COLLECTIVE_COUNT] = {[ALLGATHERV] = ALLGATHER,
                                                           [GATHERV] = GATHER,
                                                           [SCATTERV] = SCATTER,
                                                           [ALLTOALLV] = ALLTOALL,
                                                           [EXCHANGE] = ALLTOALL};
    plan->collective = shapes[collective].uneven ? even[collective] : collective;
    trial_prepare(trial, team, plan);
    trial->plan.collective = collective;
}

static int refuse_in_each_call(const struct team *team, spoiler *spoil, enum timing timing)
{
    int refusals = 0;
    for (enum collective collective = 0; collective < COLLECTIVE_COUNT; collective++) {
        struct plan plan = plan_for(collective, COUNT, timing, HOST);
        struct trial trial;
        fill_every_block(&trial, team, &plan);
        const char *words[2] = {NULL, NULL};
        if (spoil(&trial, words)) {
            EXPECT_REFUSED(trial_call(&trial), shapes[collective].name, words[0], words[1]);
            EXPECT(trial.request == NULL);
            trial.plan = plan;
            trial_check_untouched(&trial);
            refusals++;
        }
        trial_free(&trial);
    }
    return refusals;
}

static void a_bad_argument_is_named_and_nothing_is_touched(void)
{
    static spoiler *const spoilers[] = {
        null_send,          null_recv,         mpi_in_place_send,
        mpi_in_place_recv,  partial_overlap,   in_place_alltoall,
        unknown_type,       empty_record,      unknown_op,
        negative_root,      root_past_the_end, overflowing_count,
        overflowing_offset, null_counts,       count_differs_from_own_block};
    /* Alone, a rank can also be refused for what only a root reads. */
    cohort_group *alone = NULL;
    EXPECT_OK(cohort_group_split(world, world_rank, 0, NULL, &alone));
    struct team teams[] = {team_make(""), team_make("check=all"), team_of(alone, "")};
    for (struct team *team = teams; team < teams + COUNT_OF(teams); team++) {
        for (size_t i = 0; i < COUNT_OF(spoilers); i++) {
            EXPECT(refuse_in_each_call(team, spoilers[i], NOW) > 0);
            EXPECT(refuse_in_each_call(team, spoilers[i], LATER) > 0);
        }
        trial_run_each(team, COUNT, NOW, HOST);
        team_free(team);
    }
}

static void a_meaningless_pair_of_type_and_op_is_refused(void)
{
    char data[1000] = {0};
    for (const struct type *type = types; type < types + TYPE_COUNT; type++)
        for (cohort_op op = COHORT_SUM; op <= COHORT_BXOR; op++)
            if (!has_meaning(type, op))
                EXPECT_REFUSED(cohort_allreduce(data, data, 1, type->id, op, world, cohort_now()),
                               "allreduce", type->name, name_of_op(op));
}

static void swapped_type_and_op_are_refused(void)
{
    double value = 1;
    EXPECT_REFUSED(
        cohort_allreduce(&value, &value, 1, COHORT_SUM, (cohort_op)COHORT_F64, world, cohort_now()),
        "type", "101");
}

static void a_bad_when_is_refused(void)
{
    EXPECT_REFUSED(cohort_barrier(world, cohort_later(NULL)), "barrier", "NULL");
    EXPECT_REFUSED(cohort_barrier(world, (cohort_when){99, NULL}), "barrier", "when", "99");
    EXPECT_OK(cohort_barrier(world, cohort_now()));
}

static void a_stream_call_needs_a_gpu(void)
{
    int value = 5;
    EXPECT(cohort_broadcast(&value, 1, COHORT_I32, 0, world, cohort_on_stream(NULL)) != COHORT_OK);
    EXPECT_THAT(strstr(cohort_last_error(), "cohort_now"), "%s", cohort_last_error());
    EXPECT_OK(cohort_barrier(world, cohort_now()));
}

static void a_bad_message_is_refused_before_any_is_sent(void)
{
    const int next = (world_rank + 1) % world_size;
    const int previous = (world_rank + world_size - 1) % world_size;
    int out = 1;
    int in = 0;
    cohort_outgoing sends[] = {{&out, 1, next, 0}, {&out, 1, 1234, 0}};
    cohort_incoming recvs[] = {{&in, 1, previous, 0}, {NULL, 3, previous, 0}};
    const cohort_when now = cohort_now();
    EXPECT_REFUSED(cohort_exchange(sends, 2, recvs, 1, COHORT_I32, world, now), "exchange",
                   "sends[1]", "peer", "1234");
    EXPECT_REFUSED(cohort_exchange(sends, 1, recvs, 2, COHORT_I32, world, now), "exchange",
                   "recvs[1]", "NULL");
    EXPECT_REFUSED(cohort_exchange(NULL, 1, recvs, 1, COHORT_I32, world, now), "sends", "NULL");
    EXPECT_REFUSED(cohort_exchange(sends, 1, recvs, -3, COHORT_I32, world, now), "recv_count",
                   "-3");
    EXPECT_REFUSED(cohort_send(&out, 1, COHORT_I32, -77, world, now), "send", "peer", "-77");
    EXPECT_REFUSED(cohort_recv(&in, 1, COHORT_I32, world_size, world, now), "recv", "peer");
    EXPECT_REFUSED(cohort_recv(NULL, 1, COHORT_I32, previous, world, now), "recv", "data", "NULL");
    EXPECT_EQUAL(in, 0);

    out = 2;
    EXPECT_OK(cohort_exchange(sends, 1, recvs, 1, COHORT_I32, world, now));
    EXPECT_EQUAL(in, 2);
}

static void a_bad_setting_shows_the_valid_ones(void)
{
    EXPECT_ERROR(cohort_set(world, "log=loud"), COHORT_ERR_SETTING, "log", "loud", "debug");
    EXPECT_ERROR(cohort_set(world, "timout=5"), COHORT_ERR_SETTING, "timout", "timeout");
    EXPECT_ERROR(cohort_set(world, "shm=off"), COHORT_ERR_SETTING, "shm");
    EXPECT_OK(cohort_set(world, " Timeout = 10M  warn_after=5m"));
}

static void a_null_handle_is_answered_or_accepted(void)
{
    int (*const questions[])(const cohort_group *) = {
        cohort_rank,       cohort_size,       cohort_local_rank, cohort_local_size,
        cohort_node_index, cohort_node_count, cohort_device};
    for (size_t i = 0; i < COUNT_OF(questions); i++)
        EXPECT_EQUAL(questions[i](NULL), -1);
    EXPECT(cohort_comm(NULL) == MPI_COMM_NULL);
    EXPECT_EQUAL(cohort_group_translate(NULL, 0, world), -1);
    EXPECT_EQUAL(cohort_group_translate(world, 0, NULL), -1);
    EXPECT(cohort_group_find(world, NULL) == NULL);

    cohort_group *group = NULL;
    cohort_request *request = NULL;
    int done = 0;
    EXPECT_OK(cohort_group_free(&group));
    EXPECT_OK(cohort_finalize(&group));
    EXPECT_OK(cohort_wait(&request));
    EXPECT_OK(cohort_test(&request, &done));
    EXPECT_EQUAL(done, 1);
}

static void each_status_has_its_name(void)
{
#define HAS_ITS_NAME(status) EXPECT(strcmp(cohort_status_name(status), #status) == 0)
    HAS_ITS_NAME(COHORT_OK);
    HAS_ITS_NAME(COHORT_ERR_ARGUMENT);
    HAS_ITS_NAME(COHORT_ERR_SETTING);
    HAS_ITS_NAME(COHORT_ERR_LAUNCH);
    HAS_ITS_NAME(COHORT_ERR_MISMATCH);
    HAS_ITS_NAME(COHORT_ERR_TIMEOUT);
    HAS_ITS_NAME(COHORT_ERR_MEMORY);
    HAS_ITS_NAME(COHORT_ERR_MPI);
    HAS_ITS_NAME(COHORT_ERR_DEVICE);
    HAS_ITS_NAME(COHORT_ERR_UNSUPPORTED);
    EXPECT(cohort_status_name((cohort_status)-5) != NULL);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(a_bad_argument_is_named_and_nothing_is_touched),
        TEST(a_meaningless_pair_of_type_and_op_is_refused),
        TEST(swapped_type_and_op_are_refused),
        TEST(a_bad_when_is_refused),
        TEST(a_stream_call_needs_a_gpu),
        TEST(a_bad_message_is_refused_before_any_is_sent),
        TEST(a_bad_setting_shows_the_valid_ones),
        TEST(a_null_handle_is_answered_or_accepted),
        TEST(each_status_has_its_name),
    };
    return RUN_IN_WORLD(tests, argc, argv);
}
