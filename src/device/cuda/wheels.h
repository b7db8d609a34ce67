/* NVIDIA's libraries as pip installs them. PyTorch asks for these by soname, so its import fails if
 * an older copy from the system has been loaded first. */
#pragma once

#include <stddef.h>

/* Like library_open, but in a Python process the copy among its packages beats the system's. */
void *wheels_open_library(const char *const *sonames, size_t count, const char *folder);
