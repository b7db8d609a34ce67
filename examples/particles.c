/* Particles drift round a ring that is cut into one stretch per rank, and migrate to their owners.
 *
 *     mpirun -np 4 ./particles
 *
 * A fast particle passes several stretches in a step, so no rank knows who will send to it.
 * cohort_find_senders tells it that, and cohort_exchange then moves the particles. */
#include <cohort.h>
#include <stdio.h>
#include <stdlib.h>

enum { STRETCH = 1000, PER_RANK = 5000, STEPS = 20 };

/* Whole numbers, so that the end can be checked exactly. */
struct particle {
    int64_t id, position, velocity;
};

struct swarm {
    struct particle *particles;
    size_t count;
};

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory) {
        perror("particles");
        exit(EXIT_FAILURE);
    }
    return memory;
}

static struct particle at_start(int64_t id)
{
    return (struct particle){id, id * STRETCH / PER_RANK, id * 7919 % (3 * STRETCH)};
}

static int owner(const struct particle *particle)
{
    return (int)(particle->position / STRETCH);
}

static int by_owner(const void *a, const void *b)
{
    return owner(a) - owner(b);
}

/* Those that stay are a message to this rank itself. */
static struct swarm migrate(struct swarm old, cohort_group *world)
{
    qsort(old.particles, old.count, sizeof *old.particles, by_owner);
    cohort_outgoing *sends = allocate(old.count, sizeof *sends);
    int send_count = 0;
    for (const struct particle *next = old.particles; next < old.particles + old.count; next++) {
        if (send_count == 0 || sends[send_count - 1].peer != owner(next))
            sends[send_count++] = (cohort_outgoing){.data = next, .peer = owner(next)};
        sends[send_count - 1].count++;
    }

    cohort_incoming *recvs; /* belongs to the group */
    int recv_count;
    cohort_find_senders(sends, send_count, &recvs, &recv_count, world);

    size_t total = 0;
    for (int i = 0; i < recv_count; i++)
        total += recvs[i].count;
    struct swarm arrived = {allocate(total, sizeof *arrived.particles), 0};
    for (int i = 0; i < recv_count; i++) {
        recvs[i].data = arrived.particles + arrived.count;
        arrived.count += recvs[i].count;
    }
    cohort_exchange(sends, send_count, recvs, recv_count, COHORT_BYTES(sizeof(struct particle)),
                    world, cohort_now());
    free(sends);
    free(old.particles);
    return arrived;
}

int main(void)
{
    cohort_group *world;
    cohort_init(MPI_COMM_WORLD, NULL, &world);
    const int rank = cohort_rank(world);
    const int64_t ring = (int64_t)STRETCH * cohort_size(world);
    const int64_t all = (int64_t)PER_RANK * cohort_size(world);

    struct swarm swarm = {allocate(PER_RANK, sizeof *swarm.particles), PER_RANK};
    for (int64_t i = 0; i < PER_RANK; i++)
        swarm.particles[i] = at_start((int64_t)rank * PER_RANK + i);

    for (int step = 0; step < STEPS; step++) {
        for (struct particle *p = swarm.particles; p < swarm.particles + swarm.count; p++)
            p->position = (p->position + p->velocity) % ring;
        swarm = migrate(swarm, world);
    }

    /* The sum of the ids shows a particle that was lost while another was doubled. */
    enum { FOUND, IDS, MISPLACED, TOTALS };
    int64_t totals[TOTALS] = {[FOUND] = (int64_t)swarm.count};
    for (const struct particle *p = swarm.particles; p < swarm.particles + swarm.count; p++) {
        const struct particle start = at_start(p->id);
        totals[IDS] += p->id;
        totals[MISPLACED] +=
            owner(p) != rank || p->position != (start.position + STEPS * start.velocity) % ring;
    }
    cohort_allreduce(totals, totals, TOTALS, COHORT_I64, COHORT_SUM, world, cohort_now());
    const int are_all_there = totals[FOUND] == all && totals[IDS] == all * (all - 1) / 2;
    if (rank == 0)
        printf("%ld particles after %d steps: %s lost, %ld misplaced\n", (long)totals[FOUND], STEPS,
               are_all_there ? "none" : "some", (long)totals[MISPLACED]);

    free(swarm.particles);
    cohort_finalize(&world);
    return are_all_there && !totals[MISPLACED] ? EXIT_SUCCESS : EXIT_FAILURE;
}
