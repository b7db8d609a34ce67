# Builds the host examples against an installed cohort, as your own project would:
#
#     cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=/where/cohort/is
#     cmake --build build-examples
cmake_minimum_required(VERSION 3.13)
project(cohort_examples C)

find_package(cohort 0.1 REQUIRED)

foreach(example hello poisson training transpose)
    add_executable(${example} ${example}.c)
    target_link_libraries(${example} PRIVATE cohort::cohort m)
endforeach()
