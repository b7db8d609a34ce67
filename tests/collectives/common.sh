# shellcheck shell=bash disable=SC2034
# Sourced by this folder's scripts.
# shellcheck source=tests/support/tap.sh
source "${srcdir:?run the tests with make check}/tests/support/tap.sh"

suites=$builddir/tests/collectives
gpusim=$builddir/tests/gpusim/gpusim
host_table=(host_now host_later host_without_shm host_with_other_checks)
device_table=(device_now device_on_stream device_later device_without_nccl pinned_counts_as_host
    pinned_counts_as_device_on_a_stream managed_counts_as_device any_mix_of_memory)
kinds=(a_root_with_host_buffers_waits_for_nobody static_data_needs_no_question_to_cuda
    a_short_host_call_is_one_call_of_mpis the_kinds_come_through_any_type_and_op
    any_mix_works_on_either_side_of_each_limit)
host_messages=(host_messages the_programs_own_traffic_is_kept_apart
    a_pending_receive_is_kept_apart_from_collectives)
device_messages=(device_messages host_and_device_messages_share_an_exchange
    pinned_messages_on_a_stream_meet_device_messages)

# host_ranks N COMMAND...: without GPUs, even on a machine that has them.
host_ranks() {
    CUDA_VISIBLE_DEVICES='' ranks "$@"
}

# on "N..." LAUNCHER SUITE [ARG...]: once for each rank count.
on() {
    local n
    for n in $1; do
        echo "on $n ranks:"
        "$2" "$n" "$suites/$3" "${@:4}"
    done
}

# ranks_with_gpus N COMMAND...: one GPU each.
ranks_with_gpus() {
    gpu_ranks "$1" "$@"
}
