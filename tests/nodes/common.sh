# shellcheck shell=bash
# Moves the script onto a testbed of three nodes: the fewest leaders that are no power of two, and
# the fewest nodes that can outvote one.
. "${srcdir:?}/tests/support/tap.sh"
[[ ${TESTBED_INSIDE:-} || $(unmet testbed) ]] || NODES=3 exec "$srcdir/tests/testbed" bash "$0"

# spread mpirun|srun LAYOUT COMMAND...: LAYOUT has a digit for each rank, which is its node.
spread() {
    local launch
    fold -w 1 <<<"$2" | sed 's/^/node0/' >hosts
    case $1 in
    mpirun) launch=(mpirun --hostfile hosts --mca rmaps seq) ;;
    srun) launch=(env "SLURM_HOSTFILE=$PWD/hosts" srun --mpi=pmix --distribution=arbitrary) ;;
    esac
    # A killed Open MPI leaves files behind.
    TMPDIR=$PWD limited "${launch[@]}" -n "${#2}" "${@:3}"
}
