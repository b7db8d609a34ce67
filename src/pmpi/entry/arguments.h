/* The arguments that the rows of entry/functions.h are made of. Each is a tuple:
 *
 *     (C type, name, its value from the Fortran argument of that name, its value from `call`,
 *      the statements that store it in `call`)
 *
 * The includer defines COUNT_TYPE and DISPLACEMENT_TYPE, which are wider in MPI 4's second forms.
 */
#pragma once

#include "pmpi/mpi_call.h"

/* Open MPI 5 has these functions of MPI 4, but not the large counts. */
#if MPI_VERSION >= 4 || (defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION >= 5)
#define SINCE_MPI_4(...) __VA_ARGS__
#else
#define SINCE_MPI_4(...)
#endif

/* clang-format off */

#if HAS_MPI_4_1
/* The MPIs differ in whether this array is const. */
typedef __typeof__(_Generic(PMPI_Request_get_status_all,
                            int (*)(int, MPI_Request *, int *, MPI_Status *): (MPI_Request *)0,
                            default: (const MPI_Request *)0)) inspected_requests;
#endif

/* ---- Those that the layer only passes on ---- */

#define PASSED(type, name, fortran) (type, name, fortran, name, )
#define SCALAR(type, name)          PASSED(type, name, *(const type *)name)
#define ADDRESS(pointee, name)      PASSED(pointee *, name, name)
#define INT(name)                   SCALAR(int, name)
#define INTS(name)                  ADDRESS(const int, name)
#define SIZE(name)                  SCALAR(COUNT_TYPE, name)
#define WEIGHTS(name)               PASSED(const int *, name, fortran_weights(name))
#define STRING(name)                PASSED(const char *, name, fortran_string(&results, name, length))
#define VALUE(Class, name)          PASSED(MPI_##Class, name, F2C(Class, name))
#define DATATYPE(name)              PASSED(MPI_Datatype, name, F2C(Type, name))
#define HANDLE(Class, name)         PASSED(MPI_##Class *, name, OLD(Class, name))
#define NEW_HANDLE(Class, name)     PASSED(MPI_##Class *, name, NEW(Class, name))
#define PARTITIONS                  INT(partitions), SCALAR(MPI_Count, count), DATATYPE(type), \
                                    INT(peer), INT(tag), COMM, VALUE(Info, info)

/* ---- Of struct mpi_call. COMM, STATUS, FLAG and NEW_REQUEST serve the other structs too. ---- */

#define KEPT(type, name, fortran, member) (type, name, fortran, (type)call->member, call->member = name;)
#define KEPT_SCALAR(type, name, member)   KEPT(type, name, (type)*(const MPI_Fint *)name, member)
#define KEPT_ARRAY(type, name, member)    KEPT(const type *, name, name, member)
#define ON_BOTH_SIDES(type, name, fortran, member)                      \
    (type, name, fortran, (type)call->sides[RECV].member,               \
     call->sides[SEND].member = call->sides[RECV].member = name;)

#define BUFFER             ON_BOTH_SIDES(void *, buffer, fortran_address(buffer), base)
#define COUNT              ON_BOTH_SIDES(COUNT_TYPE, count, (int)*(const MPI_Fint *)count, count)
#define TYPE               ON_BOTH_SIDES(MPI_Datatype, type, F2C(Type, type), type)
#define SEND_BUFFER        (const void *, send, fortran_address(send), call->sides[SEND].base, \
                            call->sides[SEND].base = (char *)send;)
#define RECV_BUFFER        KEPT(void *, recv, fortran_address(recv), sides[RECV].base)
#define SEND_COUNT         KEPT_SCALAR(COUNT_TYPE, send_count, sides[SEND].count)
#define RECV_COUNT         KEPT_SCALAR(COUNT_TYPE, recv_count, sides[RECV].count)
#define SEND_TYPE          KEPT(MPI_Datatype, send_type, F2C(Type, send_type), sides[SEND].type)
#define RECV_TYPE          KEPT(MPI_Datatype, recv_type, F2C(Type, recv_type), sides[RECV].type)
#define SEND_COUNTS        KEPT_ARRAY(COUNT_TYPE, send_counts, sides[SEND].counts)
#define RECV_COUNTS        KEPT_ARRAY(COUNT_TYPE, recv_counts, sides[RECV].counts)
#define SEND_DISPLACEMENTS KEPT_ARRAY(DISPLACEMENT_TYPE, send_at, sides[SEND].displacements)
#define RECV_DISPLACEMENTS KEPT_ARRAY(DISPLACEMENT_TYPE, recv_at, sides[RECV].displacements)
#define SEND_ADDRESSES     KEPT_ARRAY(MPI_Aint, send_at, sides[SEND].displacements)
#define RECV_ADDRESSES     KEPT_ARRAY(MPI_Aint, recv_at, sides[RECV].displacements)
#define SEND_TYPES(traits) KEPT(const MPI_Datatype *, send_types,                             \
                                fortran_types(&results, send_types, send, comm, SEND, traits), \
                                sides[SEND].types)
#define RECV_TYPES(traits) KEPT(const MPI_Datatype *, recv_types,                             \
                                fortran_types(&results, recv_types, recv, comm, RECV, traits), \
                                sides[RECV].types)
#define DESTINATION        KEPT_SCALAR(int, destination, sides[SEND].peer)
#define SOURCE             KEPT_SCALAR(int, source, sides[RECV].peer)
#define SEND_TAG           KEPT_SCALAR(int, send_tag, sides[SEND].tag)
#define RECV_TAG           KEPT_SCALAR(int, recv_tag, sides[RECV].tag)
#define ROOT               KEPT_SCALAR(int, root, root)
#define OP                 KEPT(MPI_Op, op, F2C(Op, op), op)
#define COMM               KEPT(MPI_Comm, comm, F2C(Comm, comm), comm)
#define INFO               KEPT(MPI_Info, info, F2C(Info, info), info)
#define POSITION           KEPT(COUNT_TYPE *, position, position, position)
#define MESSAGE_HANDLE     KEPT(MPI_Message *, message, OLD(Message, message), message)
#define NEW_MESSAGE        KEPT(MPI_Message *, message, NEW(Message, message), message)
#define NEW_REQUEST        KEPT(MPI_Request *, request, NEW(Request, request), request)
#define FLAG               KEPT(int *, flag, flag, flag)
#define STATUS             KEPT(MPI_Status *, status, fortran_statuses(&results, status, 1), status)

/* ---- Of struct completion ---- */

#define REQUEST  (MPI_Request *, requests, OLD(Request, requests), requests, \
                  call->count = 1; call->requests = requests;)
#define REQUESTS KEPT_SCALAR(int, count, count),                                       \
                 KEPT(MPI_Request *, requests,                                         \
                      fortran_requests(&results, requests, *(const int *)count), requests)
#define STATUSES KEPT(MPI_Status *, statuses,                                          \
                      fortran_statuses(&results, statuses, *(const int *)count), status)
#define INDEX    KEPT(int *, index, fortran_indices(&results, index, NULL), indices)
#define INDICES  KEPT(int *, done_count, done_count, done_count),                      \
                 KEPT(int *, indices, fortran_indices(&results, indices, done_count), indices)
#define INSPECTED_REQUEST (MPI_Request, request, F2C(Request, request), request, \
                           call->count = 1; call->requests = &request;)
#define INSPECTED_REQUESTS KEPT_SCALAR(int, count, count),                                    \
                           (inspected_requests, requests,                                     \
                            fortran_requests(&results, requests, *(const int *)count),        \
                            requests, call->requests = (MPI_Request *)requests;)

/* ---- Of struct observed_call ---- */

#define HOST_BUFFER(place, pointee, argument)                    \
    (pointee *, argument, fortran_address(argument), argument,   \
     call->buffers[place].name = #argument; call->buffers[place].address = argument;)
#define HOST_DATA(place, pointee, argument)                                              \
    HOST_BUFFER(place, pointee, argument),                                               \
    KEPT(COUNT_TYPE, argument##_count, *(const int *)argument##_count,                   \
         buffers[place].count),                                                          \
    KEPT(MPI_Datatype, argument##_type, F2C(Type, argument##_type), buffers[place].type)
#define ONE_RESULT_TYPE     (MPI_Datatype, type, F2C(Type, type), type, \
                             call->buffers[1].type = type; call->buffers[1].count = 1;)
#define TARGET_RANK         KEPT_SCALAR(int, target, target)
#define NEW_COMM            KEPT(MPI_Comm *, new_comm, NEW(Comm, new_comm), new_comm)
#define NEW_WINDOW          KEPT(MPI_Win *, new_window, NEW(Win, new_window), new_window)
#define NEW_FILE            KEPT(MPI_File *, new_file, NEW(File, new_file), new_file)
#define PARTICIPANTS        (MPI_Group, group, F2C(Group, group), group, call->participants = group;)
#define OBJECT(Class, name) (MPI_##Class, name, F2C(Class, name), name, call->object = (uintptr_t)name;)
#define WINDOW              OBJECT(Win, window)
#define FILE_HANDLE         OBJECT(File, file)
#define CLOSED(Class, name) (MPI_##Class *, name, OLD(Class, name), name, \
                             call->object = name ? (uintptr_t)*name : 0; call->closes = true;)

/* ---- Going through a row's arguments ---- */

#define PARAMETER(type, name, ...) type name
#define NAME(type, name, ...) name
#define FORTRAN_PARAMETER(type, name, ...) void *name
#define FROM_FORTRAN(type, name, fortran, ...) fortran
#define FROM_CALL(type, name, fortran, value, ...) value
#define TO_CALL(type, name, fortran, value, ...) __VA_ARGS__

/* LIST puts commas between the parts, and JOINED puts nothing. */
#define LIST(part, ...) EACH(part, COMMA, __VA_ARGS__)
#define JOINED(part, ...) EACH(part, NOTHING, __VA_ARGS__)
#define COMMA() ,
#define NOTHING()
#define EACH(...) EACH_PICK(__VA_ARGS__, EACH_13, EACH_12, EACH_11, EACH_10, EACH_9, EACH_8, \
                            EACH_7, EACH_6, EACH_5, EACH_4, EACH_3, EACH_2, EACH_1, )(__VA_ARGS__)
#define EACH_PICK(part, gap, a, b, c, d, e, f, g, h, i, j, k, l, m, picked, ...) picked
#define EACH_1(part, gap, first) part first
#define EACH_2(part, gap, first, ...) part first gap() EACH_1(part, gap, __VA_ARGS__)
#define EACH_3(part, gap, first, ...) part first gap() EACH_2(part, gap, __VA_ARGS__)
#define EACH_4(part, gap, first, ...) part first gap() EACH_3(part, gap, __VA_ARGS__)
#define EACH_5(part, gap, first, ...) part first gap() EACH_4(part, gap, __VA_ARGS__)
#define EACH_6(part, gap, first, ...) part first gap() EACH_5(part, gap, __VA_ARGS__)
#define EACH_7(part, gap, first, ...) part first gap() EACH_6(part, gap, __VA_ARGS__)
#define EACH_8(part, gap, first, ...) part first gap() EACH_7(part, gap, __VA_ARGS__)
#define EACH_9(part, gap, first, ...) part first gap() EACH_8(part, gap, __VA_ARGS__)
#define EACH_10(part, gap, first, ...) part first gap() EACH_9(part, gap, __VA_ARGS__)
#define EACH_11(part, gap, first, ...) part first gap() EACH_10(part, gap, __VA_ARGS__)
#define EACH_12(part, gap, first, ...) part first gap() EACH_11(part, gap, __VA_ARGS__)
#define EACH_13(part, gap, first, ...) part first gap() EACH_12(part, gap, __VA_ARGS__)

/* clang-format on */
