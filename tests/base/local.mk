EXTRA_DIST += tests/base/base.test
if HAVE_CUNIT
TESTS += tests/base/base.test
check_PROGRAMS += tests/base/settings
tests_base_settings_CPPFLAGS = $(TEST_CPPFLAGS)
tests_base_settings_LDADD = src/libcore.la $(TEST_LIBS)
check_PROGRAMS += tests/base/other-mpi
tests_base_other_mpi_LDADD = src/libcohort.la
endif
