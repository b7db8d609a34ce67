/* The loops at AVX-512's width but without its instructions, so that any processor can test them.
 * They set the floating-point modes through <fenv.h>, as on processors other than x86. */
#undef __SSE2_MATH__
#define VECTOR_BYTES 64
#define kernels_portable kernels_wide
#include "host/reduce/kernels_portable.c" /* NOLINT(bugprone-suspicious-include) */
