#pragma once
#include "cohort.h"
struct links {
    MPI_Comm comm;
};
