/* For a build without CUDA. */
#include "failure/stage/stage.h"

const struct scene device_scenes[] = {{0}};

void open_stream(void)
{
    EXPECT(!stage.on_device);
}

void *device_memory(size_t bytes)
{
    EXPECT(bytes == 0);
    return NULL;
}
