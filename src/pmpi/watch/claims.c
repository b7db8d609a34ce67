#include "pmpi/watch/claims.h"

#include "base/clock.h"

/* The ranks that grant claims. The lowest one that answers decides. All are asked, so that another
 * can take over and knows what was granted. */
enum { REFEREES = 3 };
enum level { ON_NODE, IN_JOB, LEVEL_COUNT };
static const double patience_seconds = 0.5;
static const double lapse_seconds[JOB_CLAIM_COUNT] = {[CLAIM_SEARCH] = 1, [CLAIM_LAST_SEARCH] = 3};

bool claim_grant(int number, uint64_t ticket)
{
    static struct grant {
        uint64_t ticket;
        double time;
    } grants[LEVEL_COUNT * JOB_CLAIM_COUNT];
    struct grant *grant = &grants[(size_t)number % COUNT_OF(grants)];
    const double now = clock_seconds(), lapse = lapse_seconds[(size_t)number % JOB_CLAIM_COUNT];
    if (!grant->ticket || (lapse > 0 && now > grant->time + lapse))
        *grant = (struct grant){ticket, now};
    /* Once a silent rank goes on, others may still be found waiting for it. */
    if ((size_t)number % JOB_CLAIM_COUNT == CLAIM_WARN_OF_SILENCE)
        grant[CLAIM_WARN_OF_LATENESS - CLAIM_WARN_OF_SILENCE] = *grant;
    return grant->ticket == ticket;
}

struct ruling {
    int referee;
    bool is_granted;
};

static bool hear_referee(void *context, int index, const union answer *answer)
{
    struct ruling *ruling = context;
    if (index < ruling->referee)
        *ruling = (struct ruling){index, answer->is_granted};
    return index > 0;
}

static bool claim_at(enum level level, enum job_claim claim)
{
    const struct layout *layout = layer.layout;
    const int choices = level == ON_NODE ? layout->local_size : layout->node_count;
    int referees[REFEREES], count = 0;
    for (; count < REFEREES && count < choices; count++)
        referees[count] = level == ON_NODE ? layout->local_ranks[count]
                                           : layout->by_node[layout->node_start[count]];
    struct ruling ruling = {REFEREES, true};
    const struct question question = {ASK_CLAIM, .number = (int)(level * JOB_CLAIM_COUNT + claim)};
    if (choices > 1)
        query_ask(&question, referees, count, patience_seconds, hear_referee, &ruling);
    return ruling.is_granted;
}

bool claim_for_job(enum job_claim claim)
{
    return claim_at(ON_NODE, claim) && claim_at(IN_JOB, claim) && !query_is_interrupted();
}
