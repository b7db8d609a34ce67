"""An mpi4py program that knows nothing of cohort. Rank 0 prints every rank's results."""
from array import array

from mpi4py import MPI


def exercise(comm: MPI.Intracomm) -> list[object]:
    rank, size = comm.rank, comm.size
    total = array("d", [rank + 0.5] * 3)
    for _ in range(40):
        comm.Allreduce(MPI.IN_PLACE, total, op=MPI.MAX)
    swapped = array("i", [0] * size)
    comm.Alltoall(array("i", range(rank, rank + size)), swapped)
    block = array("l", [0])
    comm.Reduce_scatter_block(array("l", range(size)), block)
    comm.Barrier()
    return [
        total,
        swapped,
        block,
        comm.bcast({"from": rank}, root=size - 1),
        comm.allgather("x" * rank),
        comm.scatter([[n] * n for n in range(size)]),
        comm.allreduce(rank),
    ]


world = MPI.COMM_WORLD
backwards = world.Split(0, -world.rank)
results = world.gather([exercise(world), exercise(backwards)])
backwards.Free()
if results:
    print(*results, sep="\n")
