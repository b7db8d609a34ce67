/* Prints the version as the header's macros give it, and then as the library does. */
#include <cohort.h>
#include <stdio.h>

#if COHORT_VERSION_NUMBER < 100
#error "COHORT_VERSION_NUMBER must work in #if, and the first release was 0.1.0"
#endif

int main(void)
{
    printf("%d.%d.%d\n", COHORT_VERSION_MAJOR, COHORT_VERSION_MINOR, COHORT_VERSION_PATCH);
    printf("%d.%d.%d\n", COHORT_VERSION_NUMBER / 10000, COHORT_VERSION_NUMBER / 100 % 100,
           COHORT_VERSION_NUMBER % 100);
    puts(cohort_version());
    return 0;
}
