TESTS += tests/package/exports.test
EXTRA_DIST += tests/package/exports.test tests/package/installed.test \
    tests/package/cxx/CMakeLists.txt tests/package/cxx/sum.cc

installcheck-local:
	bindir='$(bindir)' libdir='$(libdir)' mandir='$(mandir)' \
	    $(MAKE) $(AM_MAKEFLAGS) check-TESTS TESTS=tests/package/installed.test
CLEANFILES += tests/package/installed.log tests/package/installed.trs
