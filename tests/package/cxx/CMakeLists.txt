# A project with no C compiler enabled, and so no MPI::MPI_C.
cmake_minimum_required(VERSION 3.13)
project(sum CXX)

find_package(cohort 99 QUIET)
if(cohort_FOUND)
    message(FATAL_ERROR "cohort ${cohort_VERSION} passed for version 99")
endif()
find_package(cohort REQUIRED)
find_package(cohort 0.1 REQUIRED)

add_executable(sum sum.cc)
target_compile_options(sum PRIVATE -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(sum PRIVATE cohort::cohort)
