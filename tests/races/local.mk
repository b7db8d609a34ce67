TESTS += tests/races/races.test
EXTRA_DIST += tests/races/races.test tests/races/recorder.c tests/races/job.c tests/races/job.h \
    tests/races/layer.c tests/races/streams.c tests/races/threads.c tests/races/waits.c \
    tests/races/no_acquire.h tests/races/no_lock.h tests/races/without_mpi.awk

# A second build of the library, with ThreadSanitizer. It leaves out CFLAGS and LDFLAGS, which may
# ask for another sanitizer. The script asks for it, so a compiler without one fails only that test.
TSAN = tests/races/tsan
TSAN_FLAGS = -O1 -g1 -fPIC -fno-builtin -fsanitize=thread
TSAN_COMPILE = $(AM_V_CC)$(MKDIR_P) $(@D) && $(CC) $(DEFS) -I. $(TEST_CPPFLAGS) $(CPPFLAGS) \
    $(AM_CFLAGS) $(TSAN_FLAGS) -c -o $@ $<
TSAN_LINK = $(AM_V_CCLD)$(CC) $(AM_CFLAGS) $(TSAN_FLAGS) -o $@ $^ $(HWLOC_LIBS) $(LIBS)

tsan_objects = $(patsubst %.c,$(TSAN)/%.o,$(filter %.c,$(1)))
TSAN_CORE_FILES = $(src_libcore_la_SOURCES) $(src_device_libdevice_la_SOURCES) \
    $(nodist_src_libcore_la_SOURCES) $(nodist_src_device_libdevice_la_SOURCES)
# The kernels are slow to compile and touch only a call's buffers, so the usual ones will do.
TSAN_KERNELS = $(if $(findstring -fsanitize,$(CFLAGS)), \
    $(call tsan_objects,$(src_host_libkernels_la_SOURCES)),src/host/.libs/libkernels.a)
TSAN_CORE = $(call tsan_objects,$(TSAN_CORE_FILES)) $(TSAN_KERNELS)
TSAN_INCLUDED = config.h include/cohort.h tests/races/job.h $(filter %.h,$(TSAN_CORE_FILES) \
    $(src_pmpi_libcohort_pmpi_la_SOURCES) $(tests_failure_faults_faults_SOURCES))
TSAN_JOB = $(TSAN)/tests/races/job.o

$(TSAN)/%.o: %.c $(TSAN_INCLUDED)
	$(TSAN_COMPILE)
$(call tsan_objects,$(src_host_libkernels_la_SOURCES)): TSAN_FLAGS = -O0 -fPIC
src/host/.libs/libkernels.a: src/host/libkernels.la ;

$(TSAN)/recorder $(TSAN)/threads $(TSAN)/waits: $(TSAN)/%: $(TSAN)/tests/races/%.o $(TSAN_JOB) \
    $(TSAN_CORE)
	$(TSAN_LINK)
$(TSAN)/streams: $(TSAN)/tests/races/streams.o $(TSAN_JOB) $(TSAN_CORE)
	$(TSAN_LINK) $(CUDA_LIBS)
$(TSAN)/faults: $(call tsan_objects,$(tests_failure_faults_faults_SOURCES)) $(TSAN_CORE)
	$(TSAN_LINK) $(CUDA_LIBS)
$(TSAN)/libcohort_pmpi.so: $(call tsan_objects,$(src_pmpi_libcohort_pmpi_la_SOURCES)) $(TSAN_CORE)
	$(TSAN_LINK) -shared -Wl,-soname,$(@F),--version-script=$(srcdir)/src/pmpi/exports.map
$(TSAN)/layer: $(TSAN)/tests/races/layer.o $(TSAN_JOB) $(TSAN)/libcohort_pmpi.so
	$(TSAN_LINK) -Wl,-rpath,'$$ORIGIN'

# Two programs with a race put in, which the script must catch.
$(TSAN)/no_acquire/%.o: %.c tests/races/no_acquire.h $(TSAN_INCLUDED)
	$(TSAN_COMPILE) -include $(srcdir)/tests/races/no_acquire.h
$(TSAN)/recorder_no_acquire: $(TSAN)/no_acquire/tests/races/recorder.o $(TSAN_JOB) \
    $(TSAN)/no_acquire/src/monitor/check/recorder.o $(filter-out %/recorder.o,$(TSAN_CORE))
	$(TSAN_LINK)
$(TSAN)/no_lock/%.o: %.c tests/races/no_lock.h $(TSAN_INCLUDED)
	$(TSAN_COMPILE) -include $(srcdir)/tests/races/no_lock.h
$(TSAN)/waits_no_lock: $(TSAN)/tests/races/waits.o $(TSAN_JOB) \
    $(TSAN)/no_lock/src/monitor/watchdog/watchdog.o $(filter-out %/watchdog.o,$(TSAN_CORE))
	$(TSAN_LINK)

TSAN_TARGETS = recorder recorder_no_acquire layer faults threads waits waits_no_lock
if HAVE_CUDA
TSAN_TARGETS += streams
endif

.PHONY: tsan-programs
tsan-programs: $(addprefix $(TSAN)/,$(TSAN_TARGETS))

clean-local: clean-tsan
.PHONY: clean-tsan
clean-tsan:
	rm -rf $(TSAN)
