/* Every MPI function that the layer takes, except MPI_Init, MPI_Init_thread and MPI_Pcontrol.
 * entry/c.c and entry/fortran.c include this table, and make their entry points from it.
 *
 * A row has the three spellings of the name, the path that serves it (see entry/c.c), its kind,
 * its traits, and its arguments (see entry/arguments.h). It starts with one of these:
 *
 *     FUNCTION        no argument can be an address constant such as MPI_BOTTOM
 *     WITH_ADDRESS    one can
 *     WITH_COUNTS     likewise, and MPI 4 has a second form with large counts
 *
 * ONLY_IN_C goes around a row whose Fortran arguments the layer cannot convert.
 */

/* clang-format off */

/* ---- Collectives. Each row stands for the blocking, non-blocking and persistent forms. ---- */

#define COLLECTIVE(ROW, name, lower, upper, kind, traits, ...)                                    \
    ROW(name, lower, upper, COLLECTIVE_PATH, kind, traits, __VA_ARGS__)                           \
    ROW(I##lower, i##lower, I##upper, COLLECTIVE_PATH, kind, (traits) | NONBLOCKING, __VA_ARGS__, \
        NEW_REQUEST)                                                                              \
    SINCE_MPI_4(ROW(name##_init, lower##_init, upper##_INIT, COLLECTIVE_PATH, kind,               \
                    (traits) | PERSISTENT, __VA_ARGS__, INFO, NEW_REQUEST))

#define REDUCTION SEND_BUFFER, RECV_BUFFER, COUNT, TYPE, OP
#define SENT SEND_BUFFER, SEND_COUNT, SEND_TYPE
#define RECEIVED RECV_BUFFER, RECV_COUNT, RECV_TYPE
#define SENT_V SEND_BUFFER, SEND_COUNTS, SEND_DISPLACEMENTS, SEND_TYPE
#define RECEIVED_V RECV_BUFFER, RECV_COUNTS, RECV_DISPLACEMENTS, RECV_TYPE

COLLECTIVE(FUNCTION,    Barrier, barrier, BARRIER, CALL_BARRIER, 0, COMM)
COLLECTIVE(WITH_COUNTS, Bcast, bcast, BCAST, CALL_BROADCAST, 0, BUFFER, COUNT, TYPE, ROOT, COMM)
COLLECTIVE(WITH_COUNTS, Allreduce, allreduce, ALLREDUCE, CALL_ALLREDUCE, 0, REDUCTION, COMM)
COLLECTIVE(WITH_COUNTS, Reduce, reduce, REDUCE, CALL_REDUCE, 0, REDUCTION, ROOT, COMM)
COLLECTIVE(WITH_COUNTS, Reduce_scatter_block, reduce_scatter_block, REDUCE_SCATTER_BLOCK,
           CALL_REDUCE_SCATTER, 0, REDUCTION, COMM)
COLLECTIVE(WITH_COUNTS, Reduce_scatter, reduce_scatter, REDUCE_SCATTER, CALL_REDUCE_SCATTER,
           COUNT_ARRAY, SEND_BUFFER, RECV_BUFFER, RECV_COUNTS, TYPE, OP, COMM)
COLLECTIVE(WITH_COUNTS, Scan, scan, SCAN, CALL_SCAN, 0, REDUCTION, COMM)
COLLECTIVE(WITH_COUNTS, Exscan, exscan, EXSCAN, CALL_EXSCAN, 0, REDUCTION, COMM)
COLLECTIVE(WITH_COUNTS, Allgather, allgather, ALLGATHER, CALL_ALLGATHER, 0, SENT, RECEIVED, COMM)
COLLECTIVE(WITH_COUNTS, Alltoall, alltoall, ALLTOALL, CALL_ALLTOALL, 0, SENT, RECEIVED, COMM)
COLLECTIVE(WITH_COUNTS, Gather, gather, GATHER, CALL_GATHER, 0, SENT, RECEIVED, ROOT, COMM)
COLLECTIVE(WITH_COUNTS, Scatter, scatter, SCATTER, CALL_SCATTER, 0, SENT, RECEIVED, ROOT, COMM)
COLLECTIVE(WITH_COUNTS, Allgatherv, allgatherv, ALLGATHERV, CALL_ALLGATHERV, 0,
           SENT, RECEIVED_V, COMM)
COLLECTIVE(WITH_COUNTS, Alltoallv, alltoallv, ALLTOALLV, CALL_ALLTOALLV, 0,
           SENT_V, RECEIVED_V, COMM)
COLLECTIVE(WITH_COUNTS, Gatherv, gatherv, GATHERV, CALL_GATHERV, 0, SENT, RECEIVED_V, ROOT, COMM)
COLLECTIVE(WITH_COUNTS, Scatterv, scatterv, SCATTERV, CALL_SCATTERV, 0,
           SENT_V, RECEIVED, ROOT, COMM)
COLLECTIVE(WITH_COUNTS, Alltoallw, alltoallw, ALLTOALLW, CALL_ALLTOALLV, TYPE_ARRAYS,
           SEND_BUFFER, SEND_COUNTS, SEND_DISPLACEMENTS, SEND_TYPES(0),
           RECV_BUFFER, RECV_COUNTS, RECV_DISPLACEMENTS, RECV_TYPES(0), COMM)
COLLECTIVE(WITH_COUNTS, Neighbor_allgather, neighbor_allgather, NEIGHBOR_ALLGATHER,
           CALL_ALLGATHER, NEIGHBOURS, SENT, RECEIVED, COMM)
COLLECTIVE(WITH_COUNTS, Neighbor_allgatherv, neighbor_allgatherv, NEIGHBOR_ALLGATHERV,
           CALL_ALLGATHERV, NEIGHBOURS, SENT, RECEIVED_V, COMM)
COLLECTIVE(WITH_COUNTS, Neighbor_alltoall, neighbor_alltoall, NEIGHBOR_ALLTOALL,
           CALL_ALLTOALL, NEIGHBOURS, SENT, RECEIVED, COMM)
COLLECTIVE(WITH_COUNTS, Neighbor_alltoallv, neighbor_alltoallv, NEIGHBOR_ALLTOALLV,
           CALL_ALLTOALLV, NEIGHBOURS, SENT_V, RECEIVED_V, COMM)
COLLECTIVE(WITH_COUNTS, Neighbor_alltoallw, neighbor_alltoallw, NEIGHBOR_ALLTOALLW,
           CALL_ALLTOALLV, NEIGHBOURS | TYPE_ARRAYS,
           SEND_BUFFER, SEND_COUNTS, SEND_ADDRESSES, SEND_TYPES(NEIGHBOURS),
           RECV_BUFFER, RECV_COUNTS, RECV_ADDRESSES, RECV_TYPES(NEIGHBOURS), COMM)

/* ---- Messages ---- */

#define MESSAGE(name, lower, upper, kind, traits, ...) \
    WITH_COUNTS(name, lower, upper, MESSAGE_PATH, kind, traits, __VA_ARGS__)
#define OUTGOING SENT, DESTINATION, SEND_TAG
#define INCOMING RECEIVED, SOURCE, RECV_TAG
#define REPLACED RECEIVED, DESTINATION, SEND_TAG, SOURCE, RECV_TAG
#define SEND_MODE(name, lower, upper)                                                          \
    MESSAGE(name, lower, upper, CALL_SEND, 0, OUTGOING, COMM)                                  \
    MESSAGE(I##lower, i##lower, I##upper, CALL_SEND, NONBLOCKING, OUTGOING, COMM, NEW_REQUEST) \
    MESSAGE(name##_init, lower##_init, upper##_INIT, CALL_SEND, PERSISTENT, OUTGOING, COMM,    \
            NEW_REQUEST)

SEND_MODE(Send, send, SEND)
SEND_MODE(Ssend, ssend, SSEND)
SEND_MODE(Bsend, bsend, BSEND)
SEND_MODE(Rsend, rsend, RSEND)
MESSAGE(Recv, recv, RECV, CALL_RECV, TELLS, INCOMING, COMM, STATUS)
MESSAGE(Irecv, irecv, IRECV, CALL_RECV, NONBLOCKING, INCOMING, COMM, NEW_REQUEST)
MESSAGE(Recv_init, recv_init, RECV_INIT, CALL_RECV, PERSISTENT, INCOMING, COMM, NEW_REQUEST)
MESSAGE(Mrecv, mrecv, MRECV, CALL_RECV, MATCHED, RECEIVED, MESSAGE_HANDLE, STATUS)
MESSAGE(Imrecv, imrecv, IMRECV, CALL_RECV, MATCHED | NONBLOCKING,
        RECEIVED, MESSAGE_HANDLE, NEW_REQUEST)
MESSAGE(Sendrecv, sendrecv, SENDRECV, CALL_EXCHANGE, 0, OUTGOING, INCOMING, COMM, STATUS)
MESSAGE(Sendrecv_replace, sendrecv_replace, SENDRECV_REPLACE, CALL_EXCHANGE, READS_RESULT,
        REPLACED, COMM, STATUS)
SINCE_MPI_4(MESSAGE(Isendrecv, isendrecv, ISENDRECV, CALL_EXCHANGE, NONBLOCKING | READS_RESULT,
                    OUTGOING, INCOMING, COMM, NEW_REQUEST))
SINCE_MPI_4(MESSAGE(Isendrecv_replace, isendrecv_replace, ISENDRECV_REPLACE, CALL_EXCHANGE,
                    NONBLOCKING | READS_RESULT, REPLACED, COMM, NEW_REQUEST))

#define PROBE(name, lower, upper, traits, ...) \
    FUNCTION(name, lower, upper, PROBE_PATH, CALL_RECV, traits, SOURCE, RECV_TAG, COMM, __VA_ARGS__)

PROBE(Probe, probe, PROBE, 0, STATUS)
PROBE(Iprobe, iprobe, IPROBE, NONBLOCKING, FLAG, STATUS)
PROBE(Mprobe, mprobe, MPROBE, MATCHED, NEW_MESSAGE, STATUS)
PROBE(Improbe, improbe, IMPROBE, MATCHED | NONBLOCKING, FLAG, NEW_MESSAGE, STATUS)

/* ---- Requests. In place of a kind, the waits and tests say how many must complete. ---- */

#define COMPLETION(name, lower, upper, ...) FUNCTION(name, lower, upper, COMPLETION_PATH, __VA_ARGS__)

COMPLETION(Wait, wait, WAIT, ONE, TELLS, REQUEST, STATUS)
COMPLETION(Test, test, TEST, ONE, NONBLOCKING, REQUEST, FLAG, STATUS)
COMPLETION(Waitall, waitall, WAITALL, ALL, TELLS, REQUESTS, STATUSES)
COMPLETION(Testall, testall, TESTALL, ALL, NONBLOCKING, REQUESTS, FLAG, STATUSES)
COMPLETION(Waitany, waitany, WAITANY, ANY, TELLS, REQUESTS, INDEX, STATUS)
COMPLETION(Testany, testany, TESTANY, ANY, NONBLOCKING, REQUESTS, INDEX, FLAG, STATUS)
COMPLETION(Waitsome, waitsome, WAITSOME, SOME, TELLS, REQUESTS, INDICES, STATUSES)
COMPLETION(Testsome, testsome, TESTSOME, SOME, NONBLOCKING, REQUESTS, INDICES, STATUSES)

#define GET_STATUS(lower, upper, quorum, ...)                                                   \
    COMPLETION(Request_get_##lower, request_get_##lower, REQUEST_GET_##upper, quorum,           \
               NONBLOCKING | INSPECTS, __VA_ARGS__)

GET_STATUS(status, STATUS, ONE, INSPECTED_REQUEST, FLAG, STATUS)
#if HAS_MPI_4_1
GET_STATUS(status_all, STATUS_ALL, ALL, INSPECTED_REQUESTS, FLAG, STATUSES)
GET_STATUS(status_any, STATUS_ANY, ANY, INSPECTED_REQUESTS, INDEX, FLAG, STATUS)
GET_STATUS(status_some, STATUS_SOME, SOME, INSPECTED_REQUESTS, INDICES, STATUSES)
#endif

/* ---- Functions that each have their own code, which stands in place of the kind ---- */

#define OWN(name, lower, upper, function, ...) \
    FUNCTION(name, lower, upper, OWN_PATH, function, 0, __VA_ARGS__)

OWN(Start, start, START, request_start, REQUEST)
OWN(Startall, startall, STARTALL, request_start_all, REQUESTS)
OWN(Request_free, request_free, REQUEST_FREE, request_free, REQUEST)
OWN(Comm_free, comm_free, COMM_FREE, comm_free, HANDLE(Comm, comm))
OWN(Comm_disconnect, comm_disconnect, COMM_DISCONNECT, comm_disconnect, HANDLE(Comm, comm))
OWN(Comm_set_name, comm_set_name, COMM_SET_NAME, comm_set_name, COMM, STRING(name))

/* ---- Local calls on buffers ---- */

WITH_COUNTS(Reduce_local, reduce_local, REDUCE_LOCAL, LOCAL_PATH, CALL_ALLREDUCE,
            LOCAL | READS_RESULT, REDUCTION)
WITH_COUNTS(Pack, pack, PACK, LOCAL_PATH, CALL_SEND, LOCAL,
            SENT, RECV_BUFFER, RECV_COUNT, POSITION, COMM)
WITH_COUNTS(Unpack, unpack, UNPACK, LOCAL_PATH, CALL_RECV, LOCAL,
            SEND_BUFFER, SEND_COUNT, POSITION, RECEIVED, COMM)

/* ---- Calls that go to MPI as they are. Those that are not LOCAL are watched as collectives, and
 * a HOST_BUFFER is refused if MPI cannot read it. ---- */

#define OBSERVED(ROW, name, lower, upper, ...) \
    ROW(name, lower, upper, OBSERVED_PATH, CALL_NONE, __VA_ARGS__)
#define MAKES_COMM(name, lower, upper, ...) \
    OBSERVED(FUNCTION, name, lower, upper, 0, COMM, __VA_ARGS__, NEW_COMM)

OBSERVED(FUNCTION, Comm_dup, comm_dup, COMM_DUP, 0, COMM, NEW_COMM)
OBSERVED(FUNCTION, Comm_idup, comm_idup, COMM_IDUP, NONBLOCKING,
         COMM, NEW_HANDLE(Comm, copy), NEW_REQUEST)
SINCE_MPI_4(OBSERVED(FUNCTION, Comm_idup_with_info, comm_idup_with_info, COMM_IDUP_WITH_INFO,
                     NONBLOCKING, COMM, VALUE(Info, info), NEW_HANDLE(Comm, copy), NEW_REQUEST))
OBSERVED(FUNCTION, Comm_set_info, comm_set_info, COMM_SET_INFO, 0, COMM, VALUE(Info, info))
MAKES_COMM(Comm_dup_with_info, comm_dup_with_info, COMM_DUP_WITH_INFO, VALUE(Info, info))
MAKES_COMM(Comm_split, comm_split, COMM_SPLIT, INT(color), INT(key))
MAKES_COMM(Comm_split_type, comm_split_type, COMM_SPLIT_TYPE,
           INT(split_type), INT(key), VALUE(Info, info))
MAKES_COMM(Comm_create, comm_create, COMM_CREATE, VALUE(Group, group))
MAKES_COMM(Cart_create, cart_create, CART_CREATE, INT(axes), INTS(sizes), INTS(periods), INT(reorder))
MAKES_COMM(Cart_sub, cart_sub, CART_SUB, INTS(kept_axes))
MAKES_COMM(Graph_create, graph_create, GRAPH_CREATE, INT(nodes), INTS(ends), INTS(edges), INT(reorder))
MAKES_COMM(Intercomm_merge, intercomm_merge, INTERCOMM_MERGE, INT(is_high))
OBSERVED(WITH_ADDRESS, Dist_graph_create, dist_graph_create, DIST_GRAPH_CREATE, 0,
         COMM, INT(nodes), INTS(sources), INTS(degrees), INTS(destinations), WEIGHTS(weights),
         VALUE(Info, info), INT(reorder), NEW_COMM)
OBSERVED(WITH_ADDRESS, Dist_graph_create_adjacent, dist_graph_create_adjacent,
         DIST_GRAPH_CREATE_ADJACENT, 0,
         COMM, INT(in_degree), INTS(sources), WEIGHTS(in_weights), INT(out_degree),
         INTS(destinations), WEIGHTS(out_weights), VALUE(Info, info), INT(reorder), NEW_COMM)
OBSERVED(FUNCTION, Comm_create_group, comm_create_group, COMM_CREATE_GROUP, UNNUMBERED,
         COMM, PARTICIPANTS, INT(tag), NEW_COMM)
OBSERVED(FUNCTION, Intercomm_create, intercomm_create, INTERCOMM_CREATE, UNNUMBERED | ANY_PEER,
         COMM, INT(leader), VALUE(Comm, bridge), INT(remote_leader), INT(tag), NEW_COMM)

/* Not NEW_COMM, since the two sides of the result have different parents. */
#define JOINS INT(root), COMM, NEW_HANDLE(Comm, both)
OBSERVED(FUNCTION, Comm_accept, comm_accept, COMM_ACCEPT, ANY_PEER,
         STRING(port), VALUE(Info, info), JOINS)
OBSERVED(FUNCTION, Comm_connect, comm_connect, COMM_CONNECT, ANY_PEER,
         STRING(port), VALUE(Info, info), JOINS)
ONLY_IN_C(OBSERVED(FUNCTION, Comm_spawn, comm_spawn, COMM_SPAWN, 0,
                   STRING(command), ADDRESS(char *, arguments), INT(processes), VALUE(Info, info),
                   JOINS, ADDRESS(int, errors)))
ONLY_IN_C(OBSERVED(FUNCTION, Comm_spawn_multiple, comm_spawn_multiple, COMM_SPAWN_MULTIPLE, 0,
                   INT(count), ADDRESS(char *, commands), ADDRESS(char **, arguments),
                   INTS(processes), ADDRESS(const MPI_Info, infos), JOINS, ADDRESS(int, errors)))

OBSERVED(WITH_COUNTS, Buffer_attach, buffer_attach, BUFFER_ATTACH, LOCAL,
         HOST_BUFFER(0, void, buffer), SIZE(size))
ONLY_IN_C(OBSERVED(WITH_COUNTS, Buffer_detach, buffer_detach, BUFFER_DETACH,
                   UNNUMBERED | ANY_PEER | NO_COMM, ADDRESS(void, buffer), ADDRESS(COUNT_TYPE, size)))
OBSERVED(WITH_ADDRESS, Pack_external, pack_external, PACK_EXTERNAL, LOCAL,
         STRING(format), HOST_DATA(0, const void, inbuf), HOST_BUFFER(1, void, outbuf),
         SCALAR(MPI_Aint, size), ADDRESS(MPI_Aint, position))
OBSERVED(WITH_ADDRESS, Unpack_external, unpack_external, UNPACK_EXTERNAL, LOCAL,
         STRING(format), HOST_BUFFER(0, const void, inbuf), SCALAR(MPI_Aint, size),
         ADDRESS(MPI_Aint, position), HOST_DATA(1, void, outbuf))
#define PARTITIONED(name, lower, upper, pointee)                                               \
    SINCE_MPI_4(OBSERVED(WITH_ADDRESS, name, lower, upper, PERSISTENT | UNNUMBERED | ANY_PEER, \
                         HOST_BUFFER(0, pointee, buf), PARTITIONS, NEW_REQUEST))
PARTITIONED(Psend_init, psend_init, PSEND_INIT, const void)
PARTITIONED(Precv_init, precv_init, PRECV_INIT, void)

/* Windows. */
#define WINDOW_OPTIONS SCALAR(MPI_Aint, size), INT(unit), VALUE(Info, info), COMM
#define ORIGIN(pointee) HOST_DATA(0, pointee, origin_addr)
#define RESULT HOST_BUFFER(1, void, result_addr)
#define TARGET_PLACE TARGET_RANK, SCALAR(MPI_Aint, displacement)
#define TARGET TARGET_PLACE, SIZE(target_count), DATATYPE(target_type)
/* Even a call with a target may wait for another rank, which holds a lock. */
#define ON_WINDOW(ROW, name, lower, upper, ...) \
    OBSERVED(ROW, name, lower, upper, UNNUMBERED | ANY_PEER, __VA_ARGS__)
#define EPOCH(...) ON_WINDOW(FUNCTION, __VA_ARGS__)
#define ONE_SIDED(name, lower, upper, ...)                           \
    ON_WINDOW(WITH_COUNTS, name, lower, upper, __VA_ARGS__, WINDOW) \
    ON_WINDOW(WITH_COUNTS, R##lower, r##lower, R##upper, __VA_ARGS__, WINDOW, NEW_REQUEST)

OBSERVED(WITH_COUNTS, Win_create, win_create, WIN_CREATE, 0, HOST_BUFFER(0, void, base),
         SCALAR(MPI_Aint, size), SCALAR(DISPLACEMENT_TYPE, unit), VALUE(Info, info), COMM, NEW_WINDOW)
OBSERVED(FUNCTION, Win_allocate, win_allocate, WIN_ALLOCATE, 0,
         WINDOW_OPTIONS, ADDRESS(void, base), NEW_WINDOW)
OBSERVED(FUNCTION, Win_allocate_shared, win_allocate_shared, WIN_ALLOCATE_SHARED, 0,
         WINDOW_OPTIONS, ADDRESS(void, base), NEW_WINDOW)
OBSERVED(FUNCTION, Win_create_dynamic, win_create_dynamic, WIN_CREATE_DYNAMIC, 0,
         VALUE(Info, info), COMM, NEW_WINDOW)
OBSERVED(WITH_ADDRESS, Win_attach, win_attach, WIN_ATTACH, LOCAL,
         WINDOW, HOST_BUFFER(0, void, base), SCALAR(MPI_Aint, size))
OBSERVED(FUNCTION, Win_fence, win_fence, WIN_FENCE, 0, INT(assertions), WINDOW)
OBSERVED(FUNCTION, Win_set_info, win_set_info, WIN_SET_INFO, 0, WINDOW, VALUE(Info, info))
OBSERVED(FUNCTION, Win_free, win_free, WIN_FREE, 0, CLOSED(Win, window))
EPOCH(Win_start, win_start, WIN_START, VALUE(Group, group), INT(assertions), WINDOW)
EPOCH(Win_post, win_post, WIN_POST, VALUE(Group, group), INT(assertions), WINDOW)
EPOCH(Win_complete, win_complete, WIN_COMPLETE, WINDOW)
EPOCH(Win_wait, win_wait, WIN_WAIT, WINDOW)
OBSERVED(FUNCTION, Win_test, win_test, WIN_TEST, UNNUMBERED | NONBLOCKING | INSPECTS,
         WINDOW, ADDRESS(int, flag))
EPOCH(Win_lock, win_lock, WIN_LOCK, INT(lock_type), TARGET_RANK, INT(assertions), WINDOW)
EPOCH(Win_lock_all, win_lock_all, WIN_LOCK_ALL, INT(assertions), WINDOW)
#define ONE_OR_ALL(lower, upper)                                      \
    EPOCH(Win_##lower, win_##lower, WIN_##upper, TARGET_RANK, WINDOW) \
    EPOCH(Win_##lower##_all, win_##lower##_all, WIN_##upper##_ALL, WINDOW)
ONE_OR_ALL(unlock, UNLOCK)
ONE_OR_ALL(flush, FLUSH)
ONE_OR_ALL(flush_local, FLUSH_LOCAL)
ONE_SIDED(Put, put, PUT, ORIGIN(const void), TARGET)
ONE_SIDED(Get, get, GET, ORIGIN(void), TARGET)
ONE_SIDED(Accumulate, accumulate, ACCUMULATE, ORIGIN(const void), TARGET, VALUE(Op, op))
ONE_SIDED(Get_accumulate, get_accumulate, GET_ACCUMULATE,
          ORIGIN(const void), HOST_DATA(1, void, result_addr), TARGET, VALUE(Op, op))
ON_WINDOW(WITH_ADDRESS, Fetch_and_op, fetch_and_op, FETCH_AND_OP,
          HOST_BUFFER(0, const void, origin_addr), RESULT, ONE_RESULT_TYPE, TARGET_PLACE,
          VALUE(Op, op), WINDOW)
ON_WINDOW(WITH_ADDRESS, Compare_and_swap, compare_and_swap, COMPARE_AND_SWAP,
          HOST_BUFFER(0, const void, origin_addr), HOST_BUFFER(2, const void, compare_addr), RESULT,
          ONE_RESULT_TYPE, TARGET_PLACE, WINDOW)

/* Files. */
#define AT SCALAR(MPI_Offset, offset)
#define FILE_ROW(lower, upper, traits, ...) \
    OBSERVED(WITH_COUNTS, File_##lower, file_##lower, FILE_##upper, traits, FILE_HANDLE, __VA_ARGS__)
#define FILE_ACCESS(verb, VERB, ...)                                                        \
    FILE_ROW(verb, VERB, LOCAL, __VA_ARGS__, STATUS)                                        \
    FILE_ROW(verb##_at, VERB##_AT, LOCAL, AT, __VA_ARGS__, STATUS)                          \
    FILE_ROW(verb##_shared, VERB##_SHARED, LOCAL, __VA_ARGS__, STATUS)                      \
    FILE_ROW(verb##_all, VERB##_ALL, 0, __VA_ARGS__, STATUS)                                \
    FILE_ROW(verb##_at_all, VERB##_AT_ALL, 0, AT, __VA_ARGS__, STATUS)                      \
    FILE_ROW(verb##_ordered, VERB##_ORDERED, 0, __VA_ARGS__, STATUS)                        \
    FILE_ROW(verb##_all_begin, VERB##_ALL_BEGIN, 0, __VA_ARGS__)                            \
    FILE_ROW(verb##_at_all_begin, VERB##_AT_ALL_BEGIN, 0, AT, __VA_ARGS__)                  \
    FILE_ROW(verb##_ordered_begin, VERB##_ORDERED_BEGIN, 0, __VA_ARGS__)                    \
    FILE_ROW(i##verb, I##VERB, LOCAL, __VA_ARGS__, NEW_REQUEST)                             \
    FILE_ROW(i##verb##_at, I##VERB##_AT, LOCAL, AT, __VA_ARGS__, NEW_REQUEST)               \
    FILE_ROW(i##verb##_shared, I##VERB##_SHARED, LOCAL, __VA_ARGS__, NEW_REQUEST)           \
    FILE_ROW(i##verb##_all, I##VERB##_ALL, NONBLOCKING, __VA_ARGS__, NEW_REQUEST)           \
    FILE_ROW(i##verb##_at_all, I##VERB##_AT_ALL, NONBLOCKING, AT, __VA_ARGS__, NEW_REQUEST)

#define SPLIT_END(lower, upper, pointee)                                                       \
    OBSERVED(WITH_ADDRESS, File_##lower##_end, file_##lower##_end, FILE_##upper##_END,         \
             UNNUMBERED, FILE_HANDLE, PASSED(pointee *, buf, fortran_address(buf)), STATUS)
#define FILE_VERB(verb, VERB, pointee)               \
    FILE_ACCESS(verb, VERB, HOST_DATA(0, pointee, buf)) \
    SPLIT_END(verb##_all, VERB##_ALL, pointee)       \
    SPLIT_END(verb##_at_all, VERB##_AT_ALL, pointee) \
    SPLIT_END(verb##_ordered, VERB##_ORDERED, pointee)
#define ON_FILE(lower, upper, ...) \
    OBSERVED(FUNCTION, File_##lower, file_##lower, FILE_##upper, 0, __VA_ARGS__)

FILE_VERB(read, READ, void)
FILE_VERB(write, WRITE, const void)
ON_FILE(open, OPEN, COMM, STRING(path), INT(mode), VALUE(Info, info), NEW_FILE)
ON_FILE(set_view, SET_VIEW,
        FILE_HANDLE, AT, DATATYPE(element), DATATYPE(view), STRING(format), VALUE(Info, info))
ON_FILE(set_size, SET_SIZE, FILE_HANDLE, SCALAR(MPI_Offset, size))
ON_FILE(preallocate, PREALLOCATE, FILE_HANDLE, SCALAR(MPI_Offset, size))
ON_FILE(set_info, SET_INFO, FILE_HANDLE, VALUE(Info, info))
ON_FILE(set_atomicity, SET_ATOMICITY, FILE_HANDLE, INT(is_atomic))
ON_FILE(seek_shared, SEEK_SHARED, FILE_HANDLE, AT, INT(whence))
ON_FILE(sync, SYNC, FILE_HANDLE)
ON_FILE(close, CLOSE, CLOSED(File, file))

/* clang-format on */
