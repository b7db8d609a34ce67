#include "base/error.h"
#include "device/gpus.h"
#include "support/suite.h"

#include <string.h>

static const struct gpu_list visible = {4,
                                        {{0, "7", .uuid = "ab01-00"},
                                         {1, "GPU-ab02", .uuid = "ab02-00"},
                                         {2, "10", .uuid = "cd00-00"},
                                         {3, "MIG-GPU-ef00/1/0", .uuid = "9900-00"}}};

static void ids_select_gpus_in_the_order_given(void)
{
    static const char *const cases[][2] = {{"10,7", "20"},
                                           {"07", "0"},
                                           {"GPU-ab02-00,gpu-CD", "12"},
                                           {"MIG-GPU-ef00/1/0", "3"},
                                           {"MIG-99", "3"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct gpu_list gpus = visible;
        CU_ASSERT_EQUAL(gpus_select(&gpus, cases[i][0]), COHORT_OK);
        CU_ASSERT_EQUAL_FATAL((size_t)gpus.count, strlen(cases[i][1]));
        for (int at = 0; at < gpus.count; at++)
            CU_ASSERT_EQUAL(gpus.at[at].ordinal, cases[i][1][at] - '0');
    }
}

static void a_bad_id_is_named_beside_the_visible_ones(void)
{
    static const char *const cases[][2] = {
        {"7,1", "\"1\" is not visible"},
        {"0", "\"0\" is not visible"},
        {"4294967303", "is not visible"},
        {"7,", "\"\" is not visible"},
        {"GPU-", "is not visible"},
        {"GPU-ab", "\"GPU-ab\" is the start of several"},
        {"7,GPU-ab01", "\"GPU-ab01\" names a GPU for the second"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct gpu_list gpus = visible;
        CU_ASSERT_EQUAL(gpus_select(&gpus, cases[i][0]), COHORT_ERR_SETTING);
        CU_ASSERT_PTR_NOT_NULL(strstr(error_text(), cases[i][1]));
        CU_ASSERT_PTR_NOT_NULL(strstr(error_text(), "7,GPU-ab02,10,MIG-GPU-ef00/1/0"));
        CU_ASSERT_EQUAL(gpus.count, visible.count);
    }
    struct gpu_list none = {.count = 0};
    CU_ASSERT_EQUAL(gpus_select(&none, "0"), COHORT_ERR_SETTING);
    CU_ASSERT_PTR_NOT_NULL(strstr(error_text(), "no GPU is visible"));
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(ids_select_gpus_in_the_order_given),
        TEST(a_bad_id_is_named_beside_the_visible_ones),
    };
    return SUITE_RUN(tests, argc, argv);
}
