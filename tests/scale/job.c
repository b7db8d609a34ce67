/* The job's start and its communicators. The handle of a communicator or group is its size. */
#include "job.h"

#include "simulate.h"
#include "support/suite.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

struct job job;

cohort_group *job_start(int size, int per_node, const char *settings)
{
    job = (struct job){.size = size, .per_node = per_node};
    char all[128];
    snprintf(all, sizeof all, "errors=return gpus=none launch_check=off %s", settings);
    cohort_group *world = NULL;
    if (cohort_init(MPI_COMM_WORLD, all, &world) != COHORT_OK)
        fprintf(stderr, "%s\n", cohort_last_error());
    CU_ASSERT_PTR_NOT_NULL_FATAL(world);
    return world;
}

void job_end(cohort_group *world)
{
    job = (struct job){.size = job.size, .per_node = job.per_node};
    CU_ASSERT_EQUAL(cohort_finalize(&world), COHORT_OK);
}

/* Takes every rank's part of a window, but no pages. So /dev/shm needs no room for a full node. */
int posix_fallocate(int fd, off_t offset, off_t len)
{
    return ftruncate(fd, offset + len * job.per_node) ? errno : 0;
}

int fstatvfs(int fildes, struct statvfs *buf)
{
    (void)fildes;
    *buf = (struct statvfs){0};
    return 0;
}

static int size_of(MPI_Comm comm)
{
    return comm == MPI_COMM_WORLD ? job.size : AS_NUMBER(comm);
}

static int node_count(void)
{
    return (job.size + job.per_node - 1) / job.per_node;
}

SIMULATE(MPI_Initialized, *flag = 1, int *flag)
SIMULATE(MPI_Finalized, *flag = 0, int *flag)
SIMULATE(MPI_Comm_rank, *rank = 0, MPI_Comm comm, int *rank)
SIMULATE(MPI_Comm_size, *size = size_of(comm), MPI_Comm comm, int *size)
SIMULATE(MPI_Comm_test_inter, *flag = 0, MPI_Comm comm, int *flag)
SIMULATE(MPI_Topo_test, *kind = MPI_UNDEFINED, MPI_Comm comm, int *kind)

SIMULATE(MPI_Comm_group, *group = AS_HANDLE(MPI_Group, size_of(comm)), MPI_Comm comm,
         MPI_Group *group)
SIMULATE(MPI_Group_incl, *some = AS_HANDLE(MPI_Group, count), MPI_Group all, int count,
         const int *ranks, MPI_Group *some)
SIMULATE(MPI_Group_free, *group = MPI_GROUP_NULL, MPI_Group *group)
SIMULATE(MPI_Comm_create, *made = AS_HANDLE(MPI_Comm, group), MPI_Comm comm, MPI_Group group,
         MPI_Comm *made)
SIMULATE(MPI_Comm_create_group, *made = AS_HANDLE(MPI_Comm, group), MPI_Comm comm, MPI_Group group,
         int tag, MPI_Comm *made)
SIMULATE(MPI_Comm_split_type, *node = AS_HANDLE(MPI_Comm, job.per_node), MPI_Comm comm, int type,
         int key, MPI_Info info, MPI_Comm *node)
SIMULATE(MPI_Comm_split, *leaders = AS_HANDLE(MPI_Comm, node_count()), MPI_Comm comm, int color,
         int key, MPI_Comm *leaders)
SIMULATE(MPI_Comm_free, *comm = MPI_COMM_NULL, MPI_Comm *comm)

SIMULATE(MPI_Comm_get_errhandler, 0, MPI_Comm comm, MPI_Errhandler *handler)
SIMULATE(MPI_Comm_set_errhandler, 0, MPI_Comm comm, MPI_Errhandler handler)
SIMULATE(MPI_Errhandler_free, 0, MPI_Errhandler *handler)
SIMULATE(MPI_Comm_create_keyval, 0, MPI_Comm_copy_attr_function *on_copy,
         MPI_Comm_delete_attr_function *on_delete, int *key, void *state)
SIMULATE(MPI_Comm_set_attr, 0, MPI_Comm comm, int key, void *value)
SIMULATE(MPI_Comm_get_attr, *is_known = 0, MPI_Comm comm, int key, void *value, int *is_known)
SIMULATE(MPI_Comm_free_keyval, 0, int *key)
SIMULATE(MPI_Op_create, *op = MPI_SUM, MPI_User_function *function, int commutes, MPI_Op *op)
