/* The loops at AVX-512's width but without its instructions, so that any processor can test them.
 */
#define VECTOR_BYTES 64
#define kernels_portable kernels_wide
#include "host/kernels_portable.c" /* NOLINT(bugprone-suspicious-include) */
