#include "fortran/section.h"

#include "base/util.h"

#include <string.h>

static bool is_integer(CFI_type_t type)
{
    /* A compiler may or may not give one code to the C types of one size. */
    static const CFI_type_t codes[] = {CFI_type_int8_t,  CFI_type_int16_t,   CFI_type_int32_t,
                                       CFI_type_int64_t, CFI_type_int,       CFI_type_long,
                                       CFI_type_short,   CFI_type_long_long, CFI_type_signed_char};
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (type == codes[i])
            return true;
    return false;
}

bool array_is_logical(const CFI_cdesc_t *array)
{
#ifdef CFI_type_Logical /* GNU; the standard has a code for logical(c_bool) alone */
    return (array->type & CFI_type_mask) == CFI_type_Logical && array->elem_len <= sizeof(int64_t);
#else
    return array->type == CFI_type_Bool;
#endif
}

static cohort_type type_of(const CFI_cdesc_t *array)
{
    static const cohort_type integer_of_size[] = {
        [1] = COHORT_I8, [2] = COHORT_I16, [4] = COHORT_I32, [8] = COHORT_I64};
    switch (array->type) {
    case CFI_type_float:
        return COHORT_F32;
    case CFI_type_double:
        return COHORT_F64;
    case CFI_type_float_Complex:
        return COHORT_COMPLEX_F32;
    case CFI_type_double_Complex:
        return COHORT_COMPLEX_F64;
    default:
        if (is_integer(array->type) || array_is_logical(array))
            return integer_of_size[array->elem_len];
        return COHORT_BYTES(max_size(array->elem_len, 1));
    }
}

static const char *flaw_of(const CFI_cdesc_t *array)
{
    if (array->type == CFI_type_cptr)
        return "is a type(c_ptr); use the form of this call for addresses, which takes a count and "
               "a type";
    if (array->elem_len > (size_t)(INT32_MAX - COHORT_BYTES(0)))
        return "has elements of about 2 GiB or more";
    if (array->base_addr && array->rank > 0 && array->dim[array->rank - 1].extent == -1)
        return "is an assumed-size array; pass a section of it, such as a(1:n)";
    return NULL;
}

void section_describe(struct section *section, const CFI_cdesc_t *array)
{
    section->first = array->base_addr;
    section->element_bytes = section->run_bytes = array->elem_len;
    section->type = type_of(array);
    section->flaw = flaw_of(array);
    section->count = array->base_addr && array->elem_len && !section->flaw;
    section->axis_count = 0;
    for (int i = 0; i < array->rank && section->count; i++) {
        const ptrdiff_t extent = array->dim[i].extent, step = array->dim[i].sm;
        section->count *= extent > 0 ? (size_t)extent : 0;
        if (extent <= 1)
            continue;
        if (section->axis_count == 0 && step == (ptrdiff_t)section->run_bytes) {
            section->run_bytes *= (size_t)extent;
        } else {
            section->axes[section->axis_count].extent = extent;
            section->axes[section->axis_count++].step = step;
        }
    }
    if (section->count == 0)
        section->axis_count = 0;
}

/* The usual elements are copied without a call. */
static inline void copy_run(char *to, const char *from, size_t bytes)
{
    if (bytes == 8)
        memcpy(to, from, 8);
    else if (bytes == 4)
        memcpy(to, from, 4);
    else
        memcpy(to, from, bytes);
}

/* Copies what the first `axis_count` axes span from `at`, and returns the next packed byte. */
static char *copy_axes(const struct section *section, int axis_count, char *at, char *packed,
                       bool packing)
{
    const ptrdiff_t extent = axis_count ? section->axes[axis_count - 1].extent : 1;
    const ptrdiff_t step = axis_count ? section->axes[axis_count - 1].step : 0;
    const size_t run_bytes = section->run_bytes;
    for (ptrdiff_t i = 0; i < extent; i++) {
        char *const here = at + i * step;
        if (axis_count > 1) {
            packed = copy_axes(section, axis_count - 1, here, packed, packing);
        } else {
            copy_run(packing ? packed : here, packing ? here : packed, run_bytes);
            packed += run_bytes;
        }
    }
    return packed;
}

void section_pack(const struct section *section, void *packed)
{
    copy_axes(section, section->axis_count, section->first, packed, true);
}

void section_unpack(const struct section *section, const void *packed)
{
    copy_axes(section, section->axis_count, section->first, (char *)packed, false);
}

bool array_read_integer(const CFI_cdesc_t *array, size_t index, int64_t *value)
{
    if (!is_integer(array->type) || !array->base_addr)
        return false;
    const void *at =
        (char *)array->base_addr + (array->rank ? (ptrdiff_t)index * array->dim[0].sm : 0);
    *value = array->elem_len == 8   ? *(const int64_t *)at
             : array->elem_len == 4 ? *(const int32_t *)at
             : array->elem_len == 2 ? *(const int16_t *)at
                                    : *(const int8_t *)at;
    return true;
}
