/* Steps of the tests that put halos on streams and in graphs. */
#pragma once

#include "fields.h"

static inline struct specimen make_mesh(const struct team *team, size_t points)
{
    return specimen_make(team, full_mesh(team->size, points), COHORT_F64, 1);
}

static inline cudaStream_t make_stream(void)
{
    cudaStream_t stream = NULL;
    REQUIRE_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

/* The fields are loaded on return, and the call will be made on `stream` if it takes one. */
static inline struct fields prepare(const struct specimen *specimen, cohort_op op, int count,
                                    enum timing timing, cudaStream_t stream)
{
    static uint64_t seed;
    struct fields fields = {op, count, timing, DEVICE, .seed = ++seed};
    fields_prepare(&fields, specimen);
    stream_wait(fields.stream);
    if (timing == ON_STREAM)
        fields.stream = stream;
    return fields;
}

static inline void finish(struct fields *fields)
{
    fields_check(fields);
    fields_free(fields);
}

static inline cudaGraphExec_t end_capture(cudaStream_t stream, size_t *nodes)
{
    cudaGraph_t graph = NULL;
    cudaGraphExec_t executable = NULL;
    REQUIRE_CUDA(cudaStreamEndCapture(stream, &graph));
    REQUIRE_CUDA(cudaGraphGetNodes(graph, NULL, nodes));
    REQUIRE_CUDA(cudaGraphInstantiate(&executable, graph, 0));
    REQUIRE_CUDA(cudaGraphDestroy(graph));
    return executable;
}

static inline cudaGraphExec_t capture(struct fields *fields)
{
    size_t nodes = 0;
    REQUIRE_CUDA(cudaStreamBeginCapture(fields->stream, cudaStreamCaptureModeGlobal));
    fields_start(fields);
    cudaGraphExec_t graph = end_capture(fields->stream, &nodes);
    EXPECT(nodes >= 3);
    return graph;
}
