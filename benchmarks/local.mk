noinst_PROGRAMS += benchmarks/poisson_mpi
EXTRA_DIST += benchmarks/time_poisson.py
