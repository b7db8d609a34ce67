# shellcheck shell=bash disable=SC2154 # tap.sh checks srcdir and builddir
source "$srcdir/tests/support/tap.sh"
PATH=$builddir/src/tools/run:$builddir/tests/run:$srcdir/tests/run:$PATH
[[ ${TESTBED_INSIDE:-} ]] || unset "${!SLURM_@}"
unset RANK WORLD_SIZE LOCAL_RANK LOCAL_WORLD_SIZE NODE_RANK "${!MASTER_@}" "${!TORCH_@}" \
    "${!ACCELERATE_@}" PYTHONUNBUFFERED CUDA_VISIBLE_DEVICES
export RES_OPTIONS=attempts:0 # the made-up hosts are not looked for in DNS

# Runs a command on a node that has a driver with four GPUs, and no CUDA runtime that works.
# shellcheck disable=SC2034 # for the scripts
lone_driver=(env "LD_LIBRARY_PATH=$builddir/tests/gpusim/lone${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}")

# Starts this script again on the testbed, so that all its checks share one cluster.
enter_testbed() {
    [[ ${TESTBED_INSIDE:-} || $(unmet testbed) ]] || exec "$srcdir/tests/testbed" bash "$0"
}

# gives "LINE|LINE..." COMMAND...: it succeeds and prints these lines, in any order.
gives() {
    limited "${@:2}" >out
    diff <(tr '|' '\n' <<<"$1" | sort) <(sort out)
}

# exits STATUS COMMAND...
exits() {
    local status=0
    limited "${@:2}" >out 2>&1 || status=$?
    cat out
    ((status == $1)) || { echo "status $status, not $1" && false; }
}

# refuses REGEX COMMAND...: as a mistake of the user's.
refuses() {
    exits 2 "${@:2}"
    has "$1"
}

eventually() {
    for _ in $(seq 600); do
        "$@" && return
        sleep 0.05
    done
    false
}

# nothing_left COUNT: that many processes wrote their ids to `pids`, and none is alive.
nothing_left() {
    [[ $(wc -l <pids) == "$1" ]] && ! ps -o stat=,pid=,args= -p "$(paste -sd, pids)" | grep -v ^Z
}

ready() {
    [[ -e ready && $(wc -l <ready) == "$1" ]]
}
