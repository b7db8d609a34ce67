# shellcheck shell=bash
# job PROGRAM RANKS TEST [VARIABLE=VALUE...]: one test of tests/nccl, with a simulated GPU per rank.
job() {
    ranks "$2" env "${@:4}" "${builddir:?}/tests/gpusim/gpusim" --gpus "$2" \
        "$builddir/tests/nccl/$1" "$3"
}

# describe TEST [VARIABLE=VALUE...]
describe() {
    echo "${1//_/ }${2:+, with ${*:2}}"
}

# corner PROGRAM RANKS TEST [VARIABLE=VALUE...]
corner() {
    check "$(describe "${@:3}")" needs cuda job "$@"
}
