# shellcheck shell=bash
. "${srcdir:?}/tests/pmpi/common.sh"
# shellcheck disable=SC2034 # the scripts use it
here=${builddir:?}/tests/profile
# Unbound, so that a rank which wakes up can take any core that is free.
export OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none

# through api|mpi: sets `wrapper`, which goes before the program, and has it write p.json.
through() {
    wrapper=(env COHORT_PROFILE=p.json)
    [[ $1 == api ]] || wrapper+=("${preloaded[@]}")
}

# holds EXPRESSION [FILE]: Python, with the members of the JSON as variables, and with
# row(CALL), which sums that call's [calls, bytes].
holds() {
    python3 -IS -c '
import json, sys
profile = json.load(open(sys.argv[2], encoding="utf-8"))
row = lambda name: [sum(each[field] for each in profile["calls"] if each["call"] == name)
                    for field in ("calls", "bytes")]
sys.exit(None if eval(f"({sys.argv[1]})", dict(profile, row=row)) else "false: " + sys.argv[1])' \
        "$1" "${2:-p.json}"
}

# marked FILE MARK: FILE:LINE for the line of that source which ends with the mark, in a comment.
marked() {
    echo "$1:$(grep -nE "(/\* $2 \*/|! $2)$" "$srcdir/tests/profile/$1" | cut -d: -f1)"
}
