/* The libcuda.so.1 of a node that has four GPUs and no CUDA toolkit, as where pip has installed
 * PyTorch. It only lists them, and needs no CUDA header. GPUSIM_INIT_ERROR is what cuInit returns.
 */
#include <stdio.h>
#include <stdlib.h>

enum { GPUS = 4, NOT_INITIALIZED = 3, FIRST_HANDLE = 100 };

int cuInit(unsigned flags);
int cuGetErrorString(int error, const char **text);
int cuDeviceGetCount(int *count);
int cuDeviceGet(int *device, int ordinal);
int cuDeviceGetPCIBusId(char *text, int capacity, int device);

static int state = NOT_INITIALIZED;

int cuInit(unsigned flags)
{
    (void)flags;
    const char *error = getenv("GPUSIM_INIT_ERROR");
    return state = error ? atoi(error) : 0;
}

int cuGetErrorString(int error, const char **text)
{
    (void)error;
    *text = "the driver is out of order";
    return 0;
}

int cuDeviceGetCount(int *count)
{
    *count = GPUS;
    return state;
}

int cuDeviceGet(int *device, int ordinal)
{
    *device = FIRST_HANDLE + ordinal;
    return state;
}

int cuDeviceGetPCIBusId(char *text, int capacity, int device)
{
    snprintf(text, (size_t)capacity, "00000000:A%d:00.0", device - FIRST_HANDLE);
    return device >= FIRST_HANDLE ? state : 1;
}
