TESTS += tests/examples/poisson.test tests/examples/examples.test tests/examples/bench.test
EXTRA_DIST += tests/examples/poisson.test tests/examples/examples.test tests/examples/bench.test
TESTS += tests/examples/stencil.test
EXTRA_DIST += tests/examples/stencil.test tests/examples/kernels_on_host.h
GPU_TESTS += tests/examples/examples.test tests/examples/bench.test tests/examples/stencil.test

# cohort-bench on a library that gets things wrong.
check_PROGRAMS += tests/examples/misled-bench
tests_examples_misled_bench_SOURCES = tests/examples/faults.c
tests_examples_misled_bench_LDADD = $(src_tools_bench_cohort_bench_OBJECTS) src/libcohort.la
tests_examples_misled_bench_DEPENDENCIES = $(tests_examples_misled_bench_LDADD)
tests_examples_misled_bench_LDFLAGS = \
    -Wl,--wrap=cohort_allreduce,--wrap=cohort_broadcast,--wrap=cohort_alltoall \
    -Wl,--wrap=cohort_halo_grid,--wrap=cohort_plan_run
