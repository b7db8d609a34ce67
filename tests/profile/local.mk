PROFILE_TESTS = tests/profile/faults.test tests/profile/figures.test tests/profile/device.test \
    tests/profile/page.test
TESTS += $(PROFILE_TESTS)
GPU_TESTS += tests/profile/device.test
EXTRA_DIST += $(PROFILE_TESTS) tests/profile/common.sh tests/profile/has_fields.py \
    tests/profile/page.py tests/profile/version-1.json

# Without libtool's wrapper scripts, which would be preloaded into as well.
check_PROGRAMS += tests/profile/cost tests/profile/load tests/profile/traffic
tests_profile_cost_LDADD = src/libcohort.la
tests_profile_cost_LDFLAGS = -no-install
tests_profile_load_CFLAGS = $(AM_CFLAGS) -g
tests_profile_load_LDADD = src/libcohort.la
tests_profile_load_LDFLAGS = -no-install
tests_profile_traffic_LDADD = src/libcohort.la
tests_profile_traffic_LDFLAGS = -no-install

if HAVE_CUNIT
check_PROGRAMS += tests/profile/verdicts
tests_profile_verdicts_CPPFLAGS = $(TEST_CPPFLAGS)
tests_profile_verdicts_LDADD = src/libcore.la $(TEST_LIBS)
endif

if HAVE_CUDA
check_PROGRAMS += tests/profile/streams
tests_profile_streams_CPPFLAGS = $(TEST_CPPFLAGS)
tests_profile_streams_LDADD = src/libcohort.la $(CUDA_LIBS)
tests_profile_streams_LDFLAGS = -no-install
endif

if HAVE_FORTRAN
check_PROGRAMS += tests/profile/sites
tests_profile_sites_SOURCES = tests/profile/sites.f90
tests_profile_sites_FCFLAGS = $(AM_FCFLAGS) -g
tests_profile_sites_LDADD = $(FORTRAN_LIBS)
tests_profile_sites_LDFLAGS = -no-install
$(tests_profile_sites_OBJECTS): cohort.mod
endif

.PHONY: profile-cost
profile-cost: tests/profile/cost$(EXEEXT) src/pmpi/libcohort_pmpi.la
	for stats in off on; do echo "the layer with stats=$$stats"; \
	    timeout 120 mpirun -np 2 env LD_PRELOAD=$(abs_builddir)/src/pmpi/.libs/libcohort_pmpi.so \
	        COHORT_STATS=$$stats tests/profile/cost 2>/dev/null || exit; \
	done
