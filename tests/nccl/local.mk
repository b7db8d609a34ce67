NCCL_TESTS = tests/nccl/order.test tests/nccl/start.test tests/nccl/python.test \
    tests/nccl/roots.test tests/nccl/cost.test
EXTRA_DIST += $(NCCL_TESTS) tests/nccl/common.sh tests/nccl/count-instructions
.PHONY: stream-cost
if HAVE_CUNIT
TESTS += $(NCCL_TESTS)
if HAVE_CUDA
check_PROGRAMS += tests/nccl/backlog tests/nccl/order tests/nccl/start tests/nccl/cost
tests_nccl_backlog_SOURCES = tests/nccl/backlog.c tests/nccl/job.c tests/nccl/job.h
tests_nccl_backlog_CPPFLAGS = $(TEST_CPPFLAGS)
tests_nccl_backlog_LDADD = src/libcohort.la $(TEST_LIBS) $(CUDA_LIBS)
tests_nccl_order_SOURCES = tests/nccl/order.c tests/nccl/job.c tests/nccl/job.h
tests_nccl_order_CPPFLAGS = $(TEST_CPPFLAGS)
tests_nccl_order_LDADD = src/libcohort.la $(TEST_LIBS) $(CUDA_LIBS)
tests_nccl_start_SOURCES = tests/nccl/start.c tests/nccl/job.c tests/nccl/job.h
tests_nccl_start_CPPFLAGS = $(TEST_CPPFLAGS)
tests_nccl_start_LDADD = src/libcohort.la $(TEST_LIBS) $(CUDA_LIBS)
tests_nccl_cost_CPPFLAGS = $(TEST_CPPFLAGS)
tests_nccl_cost_LDADD = src/libcohort.la $(CUDA_LIBS)

stream-cost: tests/nccl/cost$(EXEEXT) tests/gpusim/gpusim
	$(srcdir)/tests/nccl/count-instructions
endif
endif
