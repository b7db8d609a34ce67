#include "base/util.h"
#include "exact/job.h"
#include "gpusim/gpusim.h"

#include <cuda_runtime_api.h>

#define CUDA(call) CU_ASSERT_EQUAL(call, cudaSuccess)

static double *device_array(size_t count)
{
    void *data = NULL;
    CUDA(cudaMalloc(&data, (count + 1) * sizeof(double)));
    return data;
}

/* With a stream, the terms are still on their way to the device when the call is made. */
static void check_staged(size_t total, size_t fields, bool device_terms, bool device_sums,
                         cudaStream_t stream)
{
    struct share s = share_make(total, fields);
    double *const arriving = device_array(s.length), *const terms = device_array(s.length);
    double *const sums = device_array(fields);
    CUDA(cudaMemcpy(arriving, s.terms, s.length * sizeof(double), cudaMemcpyDefault));
    CUDA(cudaDeviceSynchronize());
    CUDA(cudaMemcpyAsync(terms, arriving, s.length * sizeof(double), cudaMemcpyDefault, stream));
    CU_ASSERT_EQUAL(cohort_sum_exact(device_terms ? terms : s.terms, s.count, s.stride, fields,
                                     device_sums ? sums : s.sums, world,
                                     stream ? cohort_on_stream(stream) : cohort_now()),
                    COHORT_OK);
    CU_ASSERT_STRING_EQUAL(cohort_last_route(world),
                           device_terms || device_sums ? "staged" : "shm");
    if (device_sums)
        CUDA(cudaMemcpyAsync(s.sums, sums, fields * sizeof(double), cudaMemcpyDefault, stream));
    CUDA(cudaDeviceSynchronize());
    CU_ASSERT(share_is_summed(&s));
    CUDA(cudaFree(arriving));
    CUDA(cudaFree(terms));
    CUDA(cudaFree(sums));
}

static void device_terms_of_any_size_are_staged(void)
{
    check_staged(0, 2, true, true, NULL);
    check_staged(400001, 2, true, true, NULL);
    check_staged(3000, 130, true, true, NULL);
}

static void host_and_device_buffers_mix(void)
{
    check_staged(50, 3, true, false, NULL);
    check_staged(50, 3, false, true, NULL);
    check_staged(50, 3, cohort_rank(world) == 1, false, NULL);
}

static void small_fields_share_one_copy(void)
{
    const long before = gpusim_calls("cudaMemcpyAsync");
    check_staged(8, 1000, true, false, NULL);
    CU_ASSERT(!gpusim_present() || gpusim_calls("cudaMemcpyAsync") - before == 2);
}

static void a_stream_orders_the_sum_but_cannot_capture_it(void)
{
    cudaStream_t stream = NULL;
    CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check_staged(50, 3, true, true, stream);

    double *const data = device_array(2);
    cudaGraph_t graph = NULL;
    CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CU_ASSERT_EQUAL(cohort_sum_exact(data, 1, 1, 1, data + 1, world, cohort_on_stream(stream)),
                    COHORT_ERR_UNSUPPORTED);
    CUDA(cudaStreamEndCapture(stream, &graph));
    CUDA(cudaGraphDestroy(graph));
    CUDA(cudaStreamDestroy(stream));
    CUDA(cudaFree(data));
}

static void backend_nccl_forbids_only_device_buffers(void)
{
    cohort_group *group = NULL;
    double *const data = device_array(1), sum = 0;
    CU_ASSERT_EQUAL(cohort_group_split(world, 0, 0, "backend=nccl", &group), COHORT_OK);
    CU_ASSERT_EQUAL(cohort_sum_exact(data, 1, 1, 1, data + 1, group, cohort_now()),
                    COHORT_ERR_UNSUPPORTED);
    CU_ASSERT_EQUAL(cohort_sum_exact(&(double){1}, 1, 1, 1, &sum, group, cohort_now()), COHORT_OK);
    CU_ASSERT(sum == cohort_size(group));
    cohort_group_free(&group);
    CUDA(cudaFree(data));
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(device_terms_of_any_size_are_staged),
        TEST(host_and_device_buffers_mix),
        TEST(small_fields_share_one_copy),
        TEST(a_stream_orders_the_sum_but_cannot_capture_it),
        TEST(backend_nccl_forbids_only_device_buffers),
    };
    return job_run(tests, COUNT_OF(tests), argc, argv);
}
