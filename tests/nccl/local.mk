EXTRA_DIST += tests/nccl/order.test tests/nccl/cost.test tests/nccl/count-instructions
.PHONY: stream-cost
if HAVE_CUNIT
TESTS += tests/nccl/order.test tests/nccl/cost.test
if HAVE_CUDA
check_PROGRAMS += tests/nccl/order tests/nccl/cost
tests_nccl_order_CPPFLAGS = $(TEST_CPPFLAGS)
tests_nccl_order_LDADD = src/libcohort.la $(TEST_LIBS) $(CUDA_LIBS)
tests_nccl_cost_CPPFLAGS = $(TEST_CPPFLAGS)
tests_nccl_cost_LDADD = src/libcohort.la $(CUDA_LIBS)

stream-cost: tests/nccl/cost$(EXEEXT) tests/gpusim/gpusim
	$(srcdir)/tests/nccl/count-instructions
endif
endif
