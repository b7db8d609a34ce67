/* For a build without CUDA. */
#include "failure/faults/faults.h"

const struct scenario device_scenarios[] = {{0}};

void open_stream(void)
{
    EXPECT(!job.on_device);
}

void *device_memory(size_t bytes)
{
    EXPECT(bytes == 0);
    return NULL;
}
