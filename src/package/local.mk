# What pkg-config and CMake read. make fills in the templates, as only it knows the final paths.
pkgconfigdir = $(libdir)/pkgconfig
cmakedir = $(libdir)/cmake/cohort
pkgconfig_DATA = src/package/cohort.pc
cmake_DATA = src/package/cohort-config.cmake src/package/cohort-config-version.cmake
if HAVE_FORTRAN
pkgconfig_DATA += src/package/cohort-fortran.pc
endif
EXTRA_DIST += src/package/cohort.pc.in src/package/cohort-fortran.pc.in $(cmake_DATA:=.in)
CLEANFILES += $(pkgconfig_DATA) $(cmake_DATA)

# Outside /usr, programs get a run path, in the one spelling that nvcc takes too.
$(pkgconfig_DATA) $(cmake_DATA): %: %.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SED) \
	    -e 's|@prefix[@]|$(prefix)|g; s|@libdir[@]|$(libdir)|g; s|@includedir[@]|$(includedir)|g' \
	    -e 's|@version[@]|$(VERSION)|g; s|@mpicc[@]|$(MPICC)|g; s|@mpifort[@]|$(MPIFORT)|g' \
	    -e 's|@private_libs[@]|$(HWLOC_LIBS) -pthread $(LIBS)|g' \
	    -e 's|@run_path[@]|$(if $(filter /usr,$(prefix)),,-Xlinker -rpath=$${libdir})|g' $< >$@

# libtool's archive would export every inner name, and need a second compilation of each file. This
# one holds the shared library's objects, joined into one in which only the API is global.
ARCHIVES =
if BUILD_STATIC
ARCHIVES += src/package/libcohort.a
if HAVE_FORTRAN
ARCHIVES += src/package/libcohort_fortran.a
endif
endif
noinst_DATA += $(ARCHIVES)
CLEANFILES += $(ARCHIVES) $(ARCHIVES:.a=.o)

# $(call join_objects,PATTERN): PATTERN matches the names that stay global.
join_objects = $(AM_V_GEN)$(MKDIR_P) $(@D) && rm -f $@ && \
    $(LD) -r --whole-archive $(<D)/.libs/$(<F:.la=.a) -o $(@:.a=.o) && \
    $(OBJCOPY) --wildcard --keep-global-symbol='$(1)' $(@:.a=.o) && $(AR) crs $@ $(@:.a=.o)
src/package/libcohort.a: src/libcore.la
	$(call join_objects,cohort_*)
src/package/libcohort_fortran.a: src/fortran/libbinding.la
	$(call join_objects,*cohort*)

install-exec-hook:
if BUILD_STATIC
	$(INSTALL_DATA) $(ARCHIVES) '$(DESTDIR)$(libdir)'
endif

uninstall-hook:
	rm -f '$(DESTDIR)$(libdir)/libcohort.a' '$(DESTDIR)$(libdir)/libcohort_fortran.a'
