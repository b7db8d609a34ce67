TESTS += tests/package/exports.test tests/package/version.test
EXTRA_DIST += tests/package/exports.test tests/package/installed.test \
    tests/package/release.test tests/package/opaque.abignore tests/package/version.test \
    tests/package/cxx/CMakeLists.txt tests/package/cxx/sum.cc

check_PROGRAMS += tests/package/version
tests_package_version_LDADD = src/libcohort.la

installcheck-local:
	bindir='$(bindir)' libdir='$(libdir)' mandir='$(mandir)' \
	    $(MAKE) $(AM_MAKEFLAGS) check-TESTS TESTS=tests/package/installed.test
CLEANFILES += tests/package/installed.log tests/package/installed.trs
