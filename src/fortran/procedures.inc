! The module's procedures for waiting, plans, memory and cohort_find_senders.

subroutine cohort_wait_stream(stream, group, stat)
  type(c_ptr), intent(in) :: stream
  type(cohort_group), intent(in) :: group
  integer(c_int), intent(out), optional :: stat
  call settle(c_wait_stream(stream, group%handle), stat)
end subroutine

subroutine cohort_plan_commit(plan, stat)
  type(cohort_plan), intent(in) :: plan
  integer(c_int), intent(out), optional :: stat
  call settle(c_plan_commit(plan%handle), stat)
end subroutine

subroutine cohort_plan_free(plan, stat)
  type(cohort_plan), intent(inout) :: plan
  integer(c_int), intent(out), optional :: stat
  call settle(c_plan_free(plan%handle), stat)
end subroutine

subroutine alloc_int64(bytes, where, group, memory, stat)
  integer(c_int64_t), intent(in) :: bytes
  type(cohort_memory), intent(in) :: where
  type(cohort_group), intent(in) :: group
  type(c_ptr), intent(out) :: memory
  integer(c_int), intent(out), optional :: stat
  call settle(c_alloc(int(bytes, c_size_t), where%code, group%handle, memory), stat)
end subroutine

subroutine alloc_int32(bytes, where, group, memory, stat)
  integer(c_int32_t), intent(in) :: bytes
  type(cohort_memory), intent(in) :: where
  type(cohort_group), intent(in) :: group
  type(c_ptr), intent(out) :: memory
  integer(c_int), intent(out), optional :: stat
  call alloc_int64(int(bytes, c_int64_t), where, group, memory, stat)
end subroutine

subroutine cohort_free(memory, group, stat)
  type(c_ptr), intent(inout) :: memory
  type(cohort_group), intent(in) :: group
  integer(c_int), intent(out), optional :: stat
  call settle(c_free(memory, group%handle), stat)
end subroutine

subroutine cohort_find_senders(sends, senders, group, stat)
  type(cohort_outgoing), intent(in) :: sends(:)
  type(cohort_sender), allocatable, intent(out) :: senders(:)
  type(cohort_group), intent(in) :: group
  integer(c_int), intent(out), optional :: stat
  type, bind(C) :: incoming_of_c
    type(c_ptr) :: data
    integer(c_size_t) :: count
    integer(c_int) :: peer, tag
  end type
  type(incoming_of_c), pointer :: found(:)
  type(c_ptr) :: address
  integer(c_int) :: n, i
  call c_find_senders(sends, address, n, group, stat)
  allocate (senders(n))
  if (n > 0) call c_f_pointer(address, found, [n])
  do i = 1, n
    senders(i) = cohort_sender(found(i)%peer, found(i)%tag, found(i)%count)
  end do
end subroutine
