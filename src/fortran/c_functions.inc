! The C functions behind the module's own procedures.

abstract interface
  integer(c_int) function c_ending(handle) bind(C)
    import
    implicit none
    type(c_ptr), intent(inout) :: handle
  end function
  type(c_ptr) function c_text() bind(C)
    import
    implicit none
  end function
end interface
procedure(c_ending), bind(C, name='cohort_finalize') :: c_finalize
procedure(c_ending), bind(C, name='cohort_group_free') :: c_group_free
procedure(c_ending), bind(C, name='cohort_plan_free') :: c_plan_free
procedure(c_text), bind(C, name='cohort_last_error') :: c_last_error
procedure(c_text), bind(C, name='cohort_version') :: c_version
procedure(group_query), bind(C, name='cohort_fortran_comm') :: c_comm

interface
  subroutine settle(status, stat) bind(C, name='cohort_fortran_settle')
    import
    implicit none
    integer(c_int), intent(in), value :: status
    integer(c_int), intent(out), optional :: stat
  end subroutine
  integer(c_int) function c_test(request, stat) bind(C, name='cohort_fortran_test')
    import
    implicit none
    type(cohort_request), intent(inout) :: request
    integer(c_int), intent(out), optional :: stat
  end function
  integer(c_int) function c_wait_stream(stream, group) bind(C, name='cohort_wait_stream')
    import
    implicit none
    type(c_ptr), intent(in), value :: stream, group
  end function
  integer(c_int) function c_plan_commit(plan) bind(C, name='cohort_plan_commit')
    import
    implicit none
    type(c_ptr), intent(in), value :: plan
  end function
  integer(c_int) function c_alloc(bytes, where, group, memory) bind(C, name='cohort_alloc')
    import
    implicit none
    integer(c_size_t), intent(in), value :: bytes
    integer(c_int), intent(in), value :: where
    type(c_ptr), intent(in), value :: group
    type(c_ptr), intent(out) :: memory
  end function
  integer(c_int) function c_free(memory, group) bind(C, name='cohort_free')
    import
    implicit none
    type(c_ptr), intent(inout) :: memory
    type(c_ptr), intent(in), value :: group
  end function
  subroutine c_find_senders(sends, recvs, recv_count, group, stat) &
      bind(C, name='cohort_fortran_find_senders')
    import
    implicit none
    type(cohort_outgoing), intent(in) :: sends(:)
    type(c_ptr), intent(out) :: recvs
    integer(c_int), intent(out) :: recv_count
    type(cohort_group), intent(in) :: group
    integer(c_int), intent(out), optional :: stat
  end subroutine
  subroutine c_abort(code, message, group) bind(C, name='cohort_abort')
    import
    implicit none
    integer(c_int), intent(in), value :: code
    character(kind=c_char), intent(in) :: message(*)
    type(c_ptr), intent(in), value :: group
  end subroutine
  integer(c_int) function c_init(comm, settings, world) bind(C, name='cohort_init_f')
    import
    implicit none
    integer(c_int), intent(in), value :: comm
    character(kind=c_char), intent(in) :: settings(*)
    type(c_ptr), intent(out) :: world
  end function
  integer(c_int) function c_set(group, settings) bind(C, name='cohort_set')
    import
    implicit none
    type(c_ptr), intent(in), value :: group
    character(kind=c_char), intent(in) :: settings(*)
  end function
  integer(c_int) function c_initialized() bind(C, name='cohort_initialized')
    import
    implicit none
  end function
  integer(c_int) function c_backend_available(backend) bind(C, name='cohort_backend_available')
    import
    implicit none
    character(kind=c_char), intent(in) :: backend(*)
  end function
  integer(c_int) function c_export_env(group) bind(C, name='cohort_export_env')
    import
    implicit none
    type(c_ptr), intent(in), value :: group
  end function
  integer(c_int) function c_group_split(parent, color, key, settings, group) &
      bind(C, name='cohort_group_split')
    import
    implicit none
    type(c_ptr), intent(in), value :: parent
    integer(c_int), intent(in), value :: color, key
    character(kind=c_char), intent(in) :: settings(*)
    type(c_ptr), intent(out) :: group
  end function
  integer(c_int) function c_group_select(parent, ranks, count, settings, group) &
      bind(C, name='cohort_group_select')
    import
    implicit none
    type(c_ptr), intent(in), value :: parent
    integer(c_int), intent(in) :: ranks(*)
    integer(c_int), intent(in), value :: count
    character(kind=c_char), intent(in) :: settings(*)
    type(c_ptr), intent(out) :: group
  end function
  type(c_ptr) function c_group_find(world, name) bind(C, name='cohort_group_find')
    import
    implicit none
    type(c_ptr), intent(in), value :: world
    character(kind=c_char), intent(in) :: name(*)
  end function
  integer(c_int) function c_group_translate(from, rank, to) bind(C, name='cohort_group_translate')
    import
    implicit none
    type(c_ptr), intent(in), value :: from, to
    integer(c_int), intent(in), value :: rank
  end function
  type(c_ptr) function c_status_name(status) bind(C, name='cohort_status_name')
    import
    implicit none
    integer(c_int), intent(in), value :: status
  end function
  type(c_ptr) function c_last_route(group) bind(C, name='cohort_last_route')
    import
    implicit none
    type(c_ptr), intent(in), value :: group
  end function
  integer(c_int) function c_set_fatal_hook(world, hook, context) &
      bind(C, name='cohort_set_fatal_hook')
    import
    implicit none
    type(c_ptr), intent(in), value :: world
    type(c_funptr), intent(in), value :: hook, context
  end function
  integer(c_size_t) function c_strlen(text) bind(C, name='strlen')
    import
    implicit none
    type(c_ptr), intent(in), value :: text
  end function
end interface
