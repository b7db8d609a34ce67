/* NVIDIA's driver, libcuda.so.1. Every build can use it, since this needs no CUDA header. */
#pragma once

#include <stdbool.h>

/* Sets a function pointer from the driver, if it can. That does not start the driver. */
bool cuda_find_in_driver(const char *name, void *pointer);
