# What pkg-config and CMake read. make fills in the templates, as only it knows the final paths.
pkgconfigdir = $(libdir)/pkgconfig
cmakedir = $(libdir)/cmake/cohort
pkgconfig_DATA = src/package/cohort.pc
cmake_DATA = src/package/cohort-config.cmake src/package/cohort-config-version.cmake
EXTRA_DIST += $(pkgconfig_DATA:=.in) $(cmake_DATA:=.in)
CLEANFILES += $(pkgconfig_DATA) $(cmake_DATA)

# Outside /usr, programs get a run path, in the one spelling that nvcc takes too.
$(pkgconfig_DATA) $(cmake_DATA): %: %.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SED) \
	    -e 's|@prefix[@]|$(prefix)|g; s|@libdir[@]|$(libdir)|g; s|@includedir[@]|$(includedir)|g' \
	    -e 's|@version[@]|$(VERSION)|g; s|@mpicc[@]|$(MPICC)|g' \
	    -e 's|@private_libs[@]|$(HWLOC_LIBS) -pthread $(LIBS)|g' \
	    -e 's|@run_path[@]|$(if $(filter /usr,$(prefix)),,-Xlinker -rpath=$${libdir})|g' $< >$@

# libtool's archive would export every inner name, and need a second compilation of each file. This
# one holds the shared library's objects, joined into one in which only the API is global.
if BUILD_STATIC
noinst_DATA += src/package/libcohort.a
endif
CLEANFILES += src/package/libcohort.a src/package/cohort.o
src/package/libcohort.a: src/libcore.la
	$(AM_V_GEN)$(MKDIR_P) $(@D) && rm -f $@
	$(AM_V_at)$(LD) -r --whole-archive src/.libs/libcore.a -o src/package/cohort.o
	$(AM_V_at)$(OBJCOPY) --wildcard --keep-global-symbol='cohort_*' src/package/cohort.o
	$(AM_V_at)$(AR) crs $@ src/package/cohort.o

install-exec-hook:
if BUILD_STATIC
	$(INSTALL_DATA) src/package/libcohort.a '$(DESTDIR)$(libdir)/libcohort.a'
endif

uninstall-hook:
	rm -f '$(DESTDIR)$(libdir)/libcohort.a'
