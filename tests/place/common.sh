# shellcheck shell=bash disable=SC2034,SC2154
# shellcheck source=tests/support/tap.sh
. "$srcdir/tests/support/tap.sh"
unset CUDA_VISIBLE_DEVICES
info=$builddir/src/tools/info/cohort-info
make_machine=$builddir/tests/place/make-machine

# same GOT WANTED
same() {
    [[ $1 == "$2" ]] || { echo "got \"$1\", expected \"$2\"" && false; }
}

# json EXPRESSION: evaluates Python with the members of the JSON in `out` as variables.
json() {
    python3 -IS -c 'import json, sys; print(eval(sys.argv[1], json.load(open("out", encoding="utf-8"))))' "$1"
}

# ranks_have FIELD "VALUE...": in the JSON in `out`, in rank order.
ranks_have() {
    same "$(json "' '.join(str(rank['$1']) for rank in ranks)")" "$2"
}
