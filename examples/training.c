/* Data-parallel training, with the gradients summed in buckets during the backward pass.
 *
 *     mpirun -np 4 ./training
 *
 * Every rank holds the whole network and takes a share of each batch. The backward pass finishes
 * the last layers first, so their bucket can travel while it works on the earlier ones. The batch
 * does not depend on the number of ranks, and so, but for rounding, neither does the loss. */
#include <cohort.h>
#include <math.h>
#include <stdio.h>

enum { WIDTH = 16, LAYERS = 6, BATCH = 48, STEPS = 100 };
enum { LAYERS_PER_BUCKET = 2, BUCKETS = LAYERS / LAYERS_PER_BUCKET };
static const float learning_rate = 0.1F;

/* A residual network: each layer takes x to x + tanh(W x). */
static float weights[LAYERS][WIDTH][WIDTH], gradients[LAYERS][WIDTH][WIDTH];

struct sample {
    float activations[LAYERS + 1][WIDTH];
    float slope[WIDTH]; /* of the loss, with respect to the layer that the backward pass is at */
};

/* Repeatable noise between -0.5 and 0.5. */
static float noise(int seed)
{
    uint32_t bits = (uint32_t)seed * 2654435761U;
    bits = (bits ^ bits >> 15) * 2246822519U;
    return (float)((bits ^ bits >> 13) % 1024) / 1024 - 0.5F;
}

/* The task is to reverse the input. Returns this sample's part of the batch's loss. */
static float forward(struct sample *sample, int number)
{
    float(*x)[WIDTH] = sample->activations;
    for (int i = 0; i < WIDTH; i++)
        x[0][i] = noise(number * WIDTH + i);
    for (int layer = 0; layer < LAYERS; layer++)
        for (int i = 0; i < WIDTH; i++) {
            float sum = 0;
            for (int j = 0; j < WIDTH; j++)
                sum += weights[layer][i][j] * x[layer][j];
            x[layer + 1][i] = x[layer][i] + tanhf(sum);
        }

    float loss = 0;
    for (int i = 0; i < WIDTH; i++) {
        const float miss = x[LAYERS][i] - x[0][WIDTH - 1 - i];
        sample->slope[i] = 2 * miss / BATCH;
        loss += miss * miss / BATCH;
    }
    return loss;
}

static void backward(struct sample *sample, int layer)
{
    const float *in = sample->activations[layer];
    const float *out = sample->activations[layer + 1];
    float inner[WIDTH];
    for (int i = 0; i < WIDTH; i++)
        inner[i] = sample->slope[i] * (1 - (out[i] - in[i]) * (out[i] - in[i]));
    for (int i = 0; i < WIDTH; i++)
        for (int j = 0; j < WIDTH; j++) {
            gradients[layer][i][j] += inner[i] * in[j];
            sample->slope[j] += inner[i] * weights[layer][i][j];
        }
}

static void descend(int layer)
{
    for (int i = 0; i < WIDTH; i++)
        for (int j = 0; j < WIDTH; j++) {
            weights[layer][i][j] -= learning_rate * gradients[layer][i][j];
            gradients[layer][i][j] = 0;
        }
}

/* Returns the loss over the whole batch. */
static float train_on_batch(int step, cohort_group *world)
{
    static struct sample samples[BATCH];
    const int first = BATCH * cohort_rank(world) / cohort_size(world);
    const int end = BATCH * (cohort_rank(world) + 1) / cohort_size(world);

    float loss = 0;
    for (int i = first; i < end; i++)
        loss += forward(&samples[i], step * BATCH + i);

    cohort_request *buckets[BUCKETS];
    for (int layer = LAYERS - 1; layer >= 0; layer--) {
        for (int i = first; i < end; i++)
            backward(&samples[i], layer);
        if (layer % LAYERS_PER_BUCKET == 0)
            cohort_allreduce(&gradients[layer], &gradients[layer],
                             LAYERS_PER_BUCKET * WIDTH * WIDTH, COHORT_F32, COHORT_SUM, world,
                             cohort_later(&buckets[layer / LAYERS_PER_BUCKET]));
    }

    /* Update each bucket's layers as it arrives. A second wait on a request returns at once. */
    for (int layer = LAYERS - 1; layer >= 0; layer--) {
        cohort_wait(&buckets[layer / LAYERS_PER_BUCKET]);
        descend(layer);
    }
    cohort_allreduce(&loss, &loss, 1, COHORT_F32, COHORT_SUM, world, cohort_now());
    return loss;
}

int main(void)
{
    cohort_group *world;
    cohort_init(MPI_COMM_WORLD, NULL, &world);

    /* All ranks start from rank 0's weights. They stay in step without another broadcast, because
     * an allreduce gives every rank the same bits. */
    if (cohort_rank(world) == 0)
        for (int layer = 0, seed = -1; layer < LAYERS; layer++)
            for (int i = 0; i < WIDTH; i++)
                for (int j = 0; j < WIDTH; j++)
                    weights[layer][i][j] = 0.3F * noise(seed--);
    cohort_broadcast(weights, LAYERS * WIDTH * WIDTH, COHORT_F32, 0, world, cohort_now());

    for (int step = 0; step <= STEPS; step++) {
        const float loss = train_on_batch(step, world);
        if (cohort_rank(world) == 0 && step % 20 == 0)
            printf("step %3d  loss %.5f\n", step, loss);
    }
    cohort_finalize(&world);
    return 0;
}
