# shellcheck shell=bash
# Runs scenarios of tests/failure/faults, several at a time, on one testbed.
#
# A place is a launcher and a count of nodes. A job has 4 ranks: on two nodes, ranks 0-2 share
# node01 and rank 3 is alone on node02.
. "${srcdir:?}/tests/support/tap.sh"
[[ ${TESTBED_INSIDE:-} || $(unmet testbed) ]] || exec "$srcdir/tests/testbed" bash "$0"

# shellcheck disable=SC2034 # for the scripts
places=(mpirun/1 srun/2 srun/1 mpirun/2)
results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT

node_root() {
    echo "/proc/$(<"/run/testbed/slurmd-$1.pid")"
}

if [[ ${TESTBED_INSIDE:-} ]]; then
    # mpirun's ranks get the /dev/shm of the node's slurmd, which outlives them.
    export OMPI_MCA_plm_rsh_agent=$results/on-node
    # shellcheck disable=SC2016
    printf '%s\n' '#!/bin/sh' 'pid=$(cat "/run/testbed/slurmd-$1.pid"); shift' \
        'exec nsenter -t "$pid" --net --uts --mount sh -c "$*"' >"$OMPI_MCA_plm_rsh_agent"
    chmod +x "$OMPI_MCA_plm_rsh_agent"
    allocation=$(salloc --no-shell -N2 -n16 2>&1 | sed -n 's/.*Granted job allocation //p')
fi

# at PLACE "what must hold" [needs X]... COMMAND...: a check that runs beside up to WIDTH others.
at() {
    local description="$2 ($1)" needs=()
    [[ $description =~ ${ONLY:-.} ]] || return 0
    [[ $1 == mpirun/1 ]] || needs=(needs testbed)
    while (($(jobs -rp | wc -l) >= ${WIDTH:-8})); do wait -n; done
    place=$1 check "$description" "${needs[@]}" "${@:3}" >"$results/$((1000 + checks)).tap" &
    checks=$((checks + 1))
}

everywhere() {
    local place
    for place in "${places[@]}"; do at "$place" "$@"; done
}

# Waits for the checks under way.
gather() {
    local result
    wait
    for result in "$results"/*.tap; do
        [[ ! -e $result ]] || { cat "$result" && rm "$result"; }
    done
}

shm_is_empty() {
    find /dev/shm "$(node_root node01)/root/dev/shm" "$(node_root node02)/root/dev/shm" \
        -mindepth 1 -type f >out
    lacks .
}

conclude() {
    gather
    check "nothing is left in any node's /dev/shm" needs testbed shm_is_empty
    finish
}

# run_scenario [VARIABLE=VALUE]... SCENARIO [VARIANT]: sets `status`, and `seconds` since the fault.
# RANKS and `wrapper` change the job.
run_scenario() {
    local launcher=() variables=()
    while [[ $1 == *=* ]]; do variables+=("$1") && shift; done
    [[ ${variables[*]} != *BUFFERS=device* ]] || wrapper+=("$builddir/tests/gpusim/gpusim" --gpus 4)
    case ${place:?} in
    mpirun/1) launcher=(env OMPI_MCA_btl_tcp_if_include=lo mpirun -H localhost:64) ;;
    mpirun/2) launcher=(mpirun -H 'node01:3,node02:1') ;;
    srun/1) launcher=(srun -N1 -w node01) ;;
    srun/2) launcher=(srun -N2 -m plane=3) ;;
    esac
    [[ $place != srun/* ]] || launcher+=(--jobid "$allocation" --overlap --mpi=pmix)
    # A killed Open MPI leaves files of its own behind, even from probing for kinds of shared memory.
    export TMPDIR=$PWD OMPI_MCA_btl_vader_backing_directory=$PWD OMPI_MCA_shmem=mmap
    status=0
    rm -f pids
    LIMIT=50 limited "${launcher[@]}" -n "${RANKS:-4}" env "${variables[@]}" "${wrapper[@]}" \
        "$builddir/tests/failure/faults/faults" "$@" >out 2>&1 || status=$?
    cat out
    [[ -e fault-time ]]
    seconds=$(($(date +%s) - $(stat -c %Y fault-time)))
    echo "status $status, $seconds s after the fault"
    lacks '^faults: failed'
    all_have_ended
}

eventually() {
    for _ in $(seq 600); do
        "$@" && return
        sleep 0.1
    done
    false
}

none_alive() {
    ! grep -q '^[^Z].*/faults ' <(ps -o stat=,args= -p "$(cut -d ' ' -f 3 pids | paste -sd,)")
}

all_have_ended() {
    [[ $(wc -l <pids) == "${RANKS:-4}" ]] && eventually none_alive
}

# ends SECONDS ARGUMENTS...: the job fails by itself, that long after the fault or on a
# loaded machine up to 20 s later. That bound rules out a hung job: status 137 may be a killed rank's.
ends() {
    run_scenario "${@:2}"
    ((status != 0 && status != 124 && seconds >= $1 && seconds <= $1 + 20))
}

# passes ARGUMENTS...: every rank gets through, and cohort says nothing.
passes() {
    survives "$@"
    lacks '^cohort:'
}

survives() {
    run_scenario "$@"
    ((status == 0))
    occurs "${RANKS:-4}" 'is through$'
}

occurs() {
    [[ $(grep -Ec -- "$2" out) == "$1" ]] || { echo "expected $1 times: $2" && false; }
}

# who RANK [NUMBER]: a pattern for the rank, with the host and the pid that it wrote down itself.
who() {
    awk -v rank="$1" -v number="${2:-$1}" \
        '$1 == rank { printf "rank %d \\(%s, pid %d[^)]*\\)", number, $2, $3 }' pids
}
