#include "kernels/inputs.h"

#include "base/types.h"
#include "base/util.h"
#include "kernels/reference.h"
#include "support/random.h"

#include <float.h>
#include <math.h>
#include <string.h>

static uint64_t seed;

static size_t random_below(size_t limit)
{
    return random_next(&seed) % limit;
}

static double random_real(enum flavour flavour)
{
    static const double edges[] = {0,       1,       INFINITY,     NAN,     65504,
                                   0x1p-24, FLT_MAX, FLT_TRUE_MIN, DBL_MAX, DBL_TRUE_MIN,
                                   0x1p-130 /* a subnormal BF16 */};
    const double magnitude =
        flavour == EDGES ? edges[random_below(COUNT_OF(edges))] : 0.6 + 0.9 * random_unit(&seed);
    return random_below(2) ? magnitude : -magnitude;
}

static void fill_element(unsigned char *to, cohort_type type, enum flavour flavour)
{
    static const unsigned char edge_bytes[] = {0, 0, 0, 0, 1, 0x7f, 0x80, 0xff};
    const size_t size = type_size(type);
    if (flavour == ANY_BITS || type <= COHORT_U64) {
        const bool zero = flavour == EDGES && random_below(3) == 0;
        for (size_t i = 0; i < size; i++)
            to[i] = zero               ? 0
                    : flavour == EDGES ? edge_bytes[random_below(COUNT_OF(edge_bytes))]
                                       : (unsigned char)(random_below(256) | (flavour == ORDINARY));
        return;
    }
    const double parts[] = {random_real(flavour), random_real(flavour)};
    if (type_is_half(type))
        memcpy(to, &(uint16_t){reference_narrow((float)parts[0], type)}, size);
    else if (type == COHORT_F32 || type == COHORT_COMPLEX_F32)
        memcpy(to, (float[]){(float)parts[0], (float)parts[1]}, size);
    else if (type == COHORT_F64_INDEXED) /* a negative index has the bits of a NaN */
        memcpy(to, &(cohort_indexed){parts[0], (int64_t)random_below(9) - 4}, size);
    else
        memcpy(to, parts, size);
}

void inputs_fill(void *data, size_t count, cohort_type type, enum flavour flavour)
{
    for (size_t i = 0; i < count; i++)
        fill_element((unsigned char *)data + i * type_size(type), type, flavour);
}
