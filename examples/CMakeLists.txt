# Builds the host examples against an installed cohort, as your own project would:
#
#     cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=/where/cohort/is
#     cmake --build build-examples
cmake_minimum_required(VERSION 3.13)
project(cohort_examples C)
include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
    enable_language(Fortran)
endif()

find_package(cohort 0.1 REQUIRED)

foreach(example hello particles poisson sparse training transpose)
    add_executable(${example} ${example}.c)
    target_link_libraries(${example} PRIVATE cohort::cohort m)
endforeach()

if(TARGET cohort::fortran)
    add_executable(coupled coupled.f90)
    target_link_libraries(coupled PRIVATE cohort::fortran)
endif()
