#include "base/types.h"

#include <stdio.h>

#define OP(name) (1U << (COHORT_##name - COHORT_SUM))
enum {
    ORDER = OP(MIN) | OP(MAX),
    COMPLEX = OP(SUM) | OP(PROD) | OP(AVG),
    REAL = COMPLEX | ORDER,
    INTEGER = OP(SUM) | OP(PROD) | ORDER | OP(LAND) | OP(LOR) | OP(BAND) | OP(BOR) | OP(BXOR)
};

#define TYPE(name, size, ops) [COHORT_##name] = {#name, size, ops}
const struct type_info type_table[TYPE_LIMIT] = {
    TYPE(I8, 1, INTEGER),
    TYPE(I16, 2, INTEGER),
    TYPE(I32, 4, INTEGER),
    TYPE(I64, 8, INTEGER),
    TYPE(U8, 1, INTEGER),
    TYPE(U16, 2, INTEGER),
    TYPE(U32, 4, INTEGER),
    TYPE(U64, 8, INTEGER),
    TYPE(F16, 2, REAL),
    TYPE(BF16, 2, REAL),
    TYPE(F32, 4, REAL),
    TYPE(F64, 8, REAL),
    TYPE(COMPLEX_F32, 8, COMPLEX),
    TYPE(COMPLEX_F64, 16, COMPLEX),
    TYPE(F64_INDEXED, 16, ORDER),
};

struct type_name type_name(cohort_type type)
{
    struct type_name name;
    if (type_is_named(type))
        snprintf(name.text, sizeof name.text, "%s", type_table[type].name);
    else if (type_size(type))
        snprintf(name.text, sizeof name.text, "BYTES(%d)", type - COHORT_BYTES(0));
    else
        snprintf(name.text, sizeof name.text, "%d", type);
    return name;
}

const char *op_name(cohort_op op)
{
    static const char *const names[OP_COUNT] = {"SUM",  "PROD", "MIN",  "MAX", "AVG",
                                                "LAND", "LOR",  "BAND", "BOR", "BXOR"};
    return names[op - COHORT_SUM];
}
