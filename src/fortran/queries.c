/* Local questions, for a type(cohort_group) passed by reference. */
#include "fortran/binding.h"

#define QUERY(name)                                      \
    FORTRAN_ENTRY(int, name, cohort_group *const *group) \
    {                                                    \
        return cohort_##name(*group);                    \
    }

QUERY(rank)
QUERY(size)
QUERY(local_rank)
QUERY(local_size)
QUERY(node_index)
QUERY(node_count)
QUERY(device)

FORTRAN_ENTRY(int, comm, cohort_group *const *group)
{
    return PMPI_Comm_c2f(cohort_comm(*group));
}
