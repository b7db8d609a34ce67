noinst_PROGRAMS += examples/hello examples/particles examples/poisson examples/sparse \
    examples/training examples/transpose
examples_hello_LDADD = src/libcohort.la
examples_particles_LDADD = src/libcohort.la
examples_poisson_LDADD = src/libcohort.la
examples_sparse_LDADD = src/libcohort.la
examples_training_LDADD = src/libcohort.la
examples_transpose_LDADD = src/libcohort.la

if HAVE_CUDA
noinst_PROGRAMS += examples/hello_device
examples_hello_device_CPPFLAGS = $(DEVICE_CPPFLAGS)
examples_hello_device_LDADD = src/libcohort.la $(CUDA_LIBS)
endif

if HAVE_FORTRAN
noinst_PROGRAMS += examples/coupled
examples_coupled_SOURCES = examples/coupled.f90
examples_coupled_LDADD = $(FORTRAN_LIBS)
examples/coupled.$(OBJEXT): cohort.mod
endif

# tests/package builds these against an installed copy.
EXTRA_DIST += examples/CMakeLists.txt examples/stencil.cu
