//! The table of recorded MPI functions.
//!
//! Under each [`crate::Class`], a row gives the name without `MPI_`, the name of its large-count form if
//! it has one, and the [`crate::function::Role`] of each argument. To record another function, add its row.

/// Calls the macro `$callback` with the table.
#[macro_export]
macro_rules! with_function_table {
    ($callback:ident) => {
        $callback! {
            [Init] {
                Init [_ _]
                Init_thread [_ _ _ _]
                Session_init [_ _ session]
            }
            [Finalize] {
                Finalize []
                Session_finalize [session]
            }
            [Abort] {
                Abort [comm _]
            }
            [Send] {
                Send, Send_c [sendbuf count datatype peer tag comm]
                Isend, Isend_c [sendbuf count datatype peer tag comm request]
                Send_init, Send_init_c [sendbuf count datatype peer tag comm request]
                Bsend, Bsend_c [sendbuf count datatype peer tag comm]
                Ibsend, Ibsend_c [sendbuf count datatype peer tag comm request]
                Bsend_init, Bsend_init_c [sendbuf count datatype peer tag comm request]
                Ssend, Ssend_c [sendbuf count datatype peer tag comm]
                Issend, Issend_c [sendbuf count datatype peer tag comm request]
                Ssend_init, Ssend_init_c [sendbuf count datatype peer tag comm request]
                Rsend, Rsend_c [sendbuf count datatype peer tag comm]
                Irsend, Irsend_c [sendbuf count datatype peer tag comm request]
                Rsend_init, Rsend_init_c [sendbuf count datatype peer tag comm request]
                Psend_init [sendbuf partitions count datatype peer tag comm _ request]
            }
            [Receive] {
                Recv, Recv_c [recvbuf recvcount recvtype peer tag comm status]
                Irecv, Irecv_c [recvbuf recvcount recvtype peer tag comm request]
                Recv_init, Recv_init_c [recvbuf recvcount recvtype peer tag comm request]
                Precv_init [_ partitions _ _ peer tag comm _ request]
            }
            [SendReceive] {
                Sendrecv, Sendrecv_c [sendbuf count datatype peer tag recvbuf recvcount recvtype source recvtag comm status]
                Isendrecv, Isendrecv_c [sendbuf count datatype peer tag recvbuf recvcount recvtype source recvtag comm request]
                Sendrecv_replace, Sendrecv_replace_c [buffer count datatype peer tag source recvtag comm status]
                Isendrecv_replace, Isendrecv_replace_c [buffer count datatype peer tag source recvtag comm request]
            }
            [Probe] {
                Probe [peer tag comm status]
                Iprobe [peer tag comm flag status]
                Mprobe [peer tag comm message status]
                Improbe [peer tag comm flag message status]
            }
            [MatchedReceive] {
                Mrecv, Mrecv_c [recvbuf recvcount recvtype message _]
                Imrecv, Imrecv_c [recvbuf recvcount recvtype message request]
            }
            [Start] {
                Start [requests]
                Startall [length requests]
                Pready [_ given_request]
                Pready_range [_ _ given_request]
                Pready_list [_ _ given_request]
            }
            [Complete] {
                Wait [requests status]
                Waitall [length requests statuses]
                Waitany [length requests index status]
                Waitsome [length requests outcount indices statuses]
                Test [requests flag status]
                Testall [length requests flag statuses]
                Testany [length requests index flag status]
                Testsome [length requests outcount indices statuses]
            }
            [Inspect] {
                Request_get_status [given_request flag status]
                Request_get_status_all [length requests flag statuses]
                Request_get_status_any [length requests index flag status]
                Request_get_status_some [length requests outcount indices statuses]
            }
            [FreeRequest] {
                Request_free [requests]
            }
            [Cancel] {
                Cancel [requests]
            }
            [Collective Barrier] {
                Barrier [comm]
                Ibarrier [comm request]
                Barrier_init [comm _ request]
            }
            [Collective Broadcast] {
                Bcast, Bcast_c [buffer count datatype peer comm]
                Ibcast, Ibcast_c [buffer count datatype peer comm request]
                Bcast_init, Bcast_init_c [buffer count datatype peer comm _ request]
            }
            [Collective Scatter] {
                Scatter, Scatter_c [sendbuf count datatype recvbuf recvcount recvtype peer comm]
                Iscatter, Iscatter_c [sendbuf count datatype recvbuf recvcount recvtype peer comm request]
                Scatter_init, Scatter_init_c [sendbuf count datatype recvbuf recvcount recvtype peer comm _ request]
                Scatterv, Scatterv_c [sendbuf counts displs datatype recvbuf recvcount recvtype peer comm]
                Iscatterv, Iscatterv_c [sendbuf counts displs datatype recvbuf recvcount recvtype peer comm request]
                Scatterv_init, Scatterv_init_c [sendbuf counts displs datatype recvbuf recvcount recvtype peer comm _ request]
            }
            [Collective Gather] {
                Gather, Gather_c [sendbuf count datatype recvbuf recvcount recvtype peer comm]
                Igather, Igather_c [sendbuf count datatype recvbuf recvcount recvtype peer comm request]
                Gather_init, Gather_init_c [sendbuf count datatype recvbuf recvcount recvtype peer comm _ request]
                Gatherv, Gatherv_c [sendbuf count datatype recvbuf recvcounts recvdispls recvtype peer comm]
                Igatherv, Igatherv_c [sendbuf count datatype recvbuf recvcounts recvdispls recvtype peer comm request]
                Gatherv_init, Gatherv_init_c [sendbuf count datatype recvbuf recvcounts recvdispls recvtype peer comm _ request]
            }
            [Collective Reduce] {
                Reduce, Reduce_c [sendbuf recvbuf count datatype op peer comm]
                Ireduce, Ireduce_c [sendbuf recvbuf count datatype op peer comm request]
                Reduce_init, Reduce_init_c [sendbuf recvbuf count datatype op peer comm _ request]
            }
            [Collective Allreduce] {
                Allreduce, Allreduce_c [sendbuf recvbuf count datatype op comm]
                Iallreduce, Iallreduce_c [sendbuf recvbuf count datatype op comm request]
                Allreduce_init, Allreduce_init_c [sendbuf recvbuf count datatype op comm _ request]
            }
            [Collective Allgather] {
                Allgather, Allgather_c [sendbuf count datatype recvbuf recvcount recvtype comm]
                Iallgather, Iallgather_c [sendbuf count datatype recvbuf recvcount recvtype comm request]
                Allgather_init, Allgather_init_c [sendbuf count datatype recvbuf recvcount recvtype comm _ request]
                Allgatherv, Allgatherv_c [sendbuf count datatype recvbuf recvcounts recvdispls recvtype comm]
                Iallgatherv, Iallgatherv_c [sendbuf count datatype recvbuf recvcounts recvdispls recvtype comm request]
                Allgatherv_init, Allgatherv_init_c [sendbuf count datatype recvbuf recvcounts recvdispls recvtype comm _ request]
            }
            [Collective Alltoall] {
                Alltoall, Alltoall_c [sendbuf count datatype recvbuf recvcount recvtype comm]
                Ialltoall, Ialltoall_c [sendbuf count datatype recvbuf recvcount recvtype comm request]
                Alltoall_init, Alltoall_init_c [sendbuf count datatype recvbuf recvcount recvtype comm _ request]
                Alltoallv, Alltoallv_c [sendbuf counts displs datatype recvbuf recvcounts recvdispls recvtype comm]
                Ialltoallv, Ialltoallv_c [sendbuf counts displs datatype recvbuf recvcounts recvdispls recvtype comm request]
                Alltoallv_init, Alltoallv_init_c [sendbuf counts displs datatype recvbuf recvcounts recvdispls recvtype comm _ request]
                Alltoallw, Alltoallw_c [sendbuf counts _ datatypes recvbuf recvcounts _ recvtypes comm]
                Ialltoallw, Ialltoallw_c [sendbuf counts _ datatypes recvbuf recvcounts _ recvtypes comm request]
                Alltoallw_init, Alltoallw_init_c [sendbuf counts _ datatypes recvbuf recvcounts _ recvtypes comm _ request]
            }
            [Collective ReduceScatter] {
                Reduce_scatter, Reduce_scatter_c [sendbuf recvbuf counts datatype op comm]
                Ireduce_scatter, Ireduce_scatter_c [sendbuf recvbuf counts datatype op comm request]
                Reduce_scatter_init, Reduce_scatter_init_c [sendbuf recvbuf counts datatype op comm _ request]
                Reduce_scatter_block, Reduce_scatter_block_c [sendbuf recvbuf count datatype op comm]
                Ireduce_scatter_block, Ireduce_scatter_block_c [sendbuf recvbuf count datatype op comm request]
                Reduce_scatter_block_init, Reduce_scatter_block_init_c [sendbuf recvbuf count datatype op comm _ request]
            }
            [Collective Scan] {
                Scan, Scan_c [sendbuf recvbuf count datatype op comm]
                Iscan, Iscan_c [sendbuf recvbuf count datatype op comm request]
                Scan_init, Scan_init_c [sendbuf recvbuf count datatype op comm _ request]
                Exscan, Exscan_c [sendbuf recvbuf count datatype op comm]
                Iexscan, Iexscan_c [sendbuf recvbuf count datatype op comm request]
                Exscan_init, Exscan_init_c [sendbuf recvbuf count datatype op comm _ request]
            }
            [Collective NeighbourAllgather] {
                Neighbor_allgather, Neighbor_allgather_c [sendbuf count datatype recvbuf recvcount recvtype comm]
                Ineighbor_allgather, Ineighbor_allgather_c [sendbuf count datatype recvbuf recvcount recvtype comm request]
                Neighbor_allgather_init, Neighbor_allgather_init_c [sendbuf count datatype recvbuf recvcount recvtype comm _ request]
                Neighbor_allgatherv, Neighbor_allgatherv_c [sendbuf count datatype recvbuf recvcounts _ recvtype comm]
                Ineighbor_allgatherv, Ineighbor_allgatherv_c [sendbuf count datatype recvbuf recvcounts _ recvtype comm request]
                Neighbor_allgatherv_init, Neighbor_allgatherv_init_c [sendbuf count datatype recvbuf recvcounts _ recvtype comm _ request]
            }
            [Collective NeighbourAlltoall] {
                Neighbor_alltoall, Neighbor_alltoall_c [sendbuf count datatype recvbuf recvcount recvtype comm]
                Ineighbor_alltoall, Ineighbor_alltoall_c [sendbuf count datatype recvbuf recvcount recvtype comm request]
                Neighbor_alltoall_init, Neighbor_alltoall_init_c [sendbuf count datatype recvbuf recvcount recvtype comm _ request]
                Neighbor_alltoallv, Neighbor_alltoallv_c [sendbuf counts _ datatype recvbuf recvcounts _ recvtype comm]
                Ineighbor_alltoallv, Ineighbor_alltoallv_c [sendbuf counts _ datatype recvbuf recvcounts _ recvtype comm request]
                Neighbor_alltoallv_init, Neighbor_alltoallv_init_c [sendbuf counts _ datatype recvbuf recvcounts _ recvtype comm _ request]
                Neighbor_alltoallw, Neighbor_alltoallw_c [sendbuf counts _ datatypes recvbuf recvcounts _ recvtypes comm]
                Ineighbor_alltoallw, Ineighbor_alltoallw_c [sendbuf counts _ datatypes recvbuf recvcounts _ recvtypes comm request]
                Neighbor_alltoallw_init, Neighbor_alltoallw_init_c [sendbuf counts _ datatypes recvbuf recvcounts _ recvtypes comm _ request]
            }
            [Derive] {
                Comm_dup [comm newcomm]
                Comm_dup_with_info [comm _ newcomm]
                Comm_idup [comm newcomm request]
                Comm_idup_with_info [comm _ newcomm request]
                Comm_create [comm _ newcomm]
                Comm_split [comm _ _ newcomm]
                Comm_split_type [comm _ _ _ newcomm]
                Intercomm_merge [comm _ newcomm]
                Cart_create [comm _ _ _ _ newcomm]
                Cart_sub [comm _ newcomm]
                Graph_create [comm _ _ _ _ newcomm]
                Dist_graph_create [comm _ _ _ _ _ _ _ newcomm]
                Dist_graph_create_adjacent [comm _ _ _ _ _ _ _ _ newcomm]
                Win_create, Win_create_c [base size unit _ comm newwin]
                Win_allocate, Win_allocate_c [size unit _ comm baseptr newwin]
                Win_allocate_shared, Win_allocate_shared_c [size unit _ comm baseptr newwin]
                Win_create_dynamic [_ comm newwin]
                File_open [comm name _ _ newfile]
            }
            [Join] {
                Comm_create_group [comm _ tag newcomm]
                Comm_create_from_group [_ name _ _ newcomm]
                Intercomm_create [_ _ _ _ _ newcomm]
                Intercomm_create_from_groups [_ _ _ _ name _ _ newcomm]
                Comm_spawn [_ _ _ _ _ _ newcomm _]
                Comm_spawn_multiple [_ _ _ _ _ _ _ newcomm _]
                Comm_accept [_ _ _ _ newcomm]
                Comm_connect [_ _ _ _ newcomm]
                Comm_join [_ newcomm]
            }
            [Free] {
                Comm_free [comm_out]
                Comm_disconnect [comm_out]
                Win_free [win_out]
                File_close [file_out]
            }
            [Name] {
                Comm_set_name [comm name]
                Win_set_name [win name]
            }
            [Fence] {
                Win_fence [_ win]
            }
            [Post] {
                Win_post [group _ win]
            }
            [StartAccess] {
                Win_start [group _ win]
            }
            [CompleteAccess] {
                Win_complete [win]
            }
            [WaitExposure] {
                Win_wait [win]
                Win_test [win flag]
            }
            [Lock] {
                Win_lock [locktype peer _ win]
                Win_lock_all [_ win]
            }
            [Unlock] {
                Win_unlock [peer win]
                Win_unlock_all [win]
            }
            [Flush] {
                Win_flush [peer win]
                Win_flush_all [win]
                Win_flush_local [peer win]
                Win_flush_local_all [win]
                Win_sync [win]
            }
            [Access] {
                Put, Put_c [sendbuf origincount origintype peer displacement count datatype win]
                Rput, Rput_c [sendbuf origincount origintype peer displacement count datatype win request]
                Get, Get_c [recvbuf recvcount recvtype peer displacement count datatype win]
                Rget, Rget_c [recvbuf recvcount recvtype peer displacement count datatype win request]
                Accumulate, Accumulate_c [sendbuf origincount origintype peer displacement count datatype op win]
                Raccumulate, Raccumulate_c [sendbuf origincount origintype peer displacement count datatype op win request]
                Get_accumulate, Get_accumulate_c [sendbuf origincount origintype recvbuf recvcount recvtype peer displacement count datatype op win]
                Rget_accumulate, Rget_accumulate_c [sendbuf origincount origintype recvbuf recvcount recvtype peer displacement count datatype op win request]
                Fetch_and_op [sendbuf recvbuf datatype peer displacement op win]
                Compare_and_swap [sendbuf _ recvbuf datatype peer displacement win]
            }
            [Read] {
                File_read, File_read_c [file recvbuf count datatype status]
                File_read_at, File_read_at_c [file _ recvbuf count datatype status]
                File_read_shared, File_read_shared_c [file recvbuf count datatype status]
                File_iread, File_iread_c [file recvbuf count datatype request]
                File_iread_at, File_iread_at_c [file _ recvbuf count datatype request]
                File_iread_shared, File_iread_shared_c [file recvbuf count datatype request]
            }
            [CollectiveRead] {
                File_read_all, File_read_all_c [file recvbuf count datatype status]
                File_read_at_all, File_read_at_all_c [file _ recvbuf count datatype status]
                File_read_ordered, File_read_ordered_c [file recvbuf count datatype status]
                File_iread_all, File_iread_all_c [file recvbuf count datatype request]
                File_iread_at_all, File_iread_at_all_c [file _ recvbuf count datatype request]
                File_read_all_begin, File_read_all_begin_c [file recvbuf count datatype]
                File_read_at_all_begin, File_read_at_all_begin_c [file _ recvbuf count datatype]
                File_read_ordered_begin, File_read_ordered_begin_c [file recvbuf count datatype]
            }
            [Write] {
                File_write, File_write_c [file sendbuf count datatype status]
                File_write_at, File_write_at_c [file _ sendbuf count datatype status]
                File_write_shared, File_write_shared_c [file sendbuf count datatype status]
                File_iwrite, File_iwrite_c [file sendbuf count datatype request]
                File_iwrite_at, File_iwrite_at_c [file _ sendbuf count datatype request]
                File_iwrite_shared, File_iwrite_shared_c [file sendbuf count datatype request]
            }
            [CollectiveWrite] {
                File_write_all, File_write_all_c [file sendbuf count datatype status]
                File_write_at_all, File_write_at_all_c [file _ sendbuf count datatype status]
                File_write_ordered, File_write_ordered_c [file sendbuf count datatype status]
                File_iwrite_all, File_iwrite_all_c [file sendbuf count datatype request]
                File_iwrite_at_all, File_iwrite_at_all_c [file _ sendbuf count datatype request]
                File_write_all_begin, File_write_all_begin_c [file sendbuf count datatype]
                File_write_at_all_begin, File_write_at_all_begin_c [file _ sendbuf count datatype]
                File_write_ordered_begin, File_write_ordered_begin_c [file sendbuf count datatype]
            }
            [CollectiveFile] {
                File_read_all_end [file _ _]
                File_read_at_all_end [file _ _]
                File_read_ordered_end [file _ _]
                File_write_all_end [file _ _]
                File_write_at_all_end [file _ _]
                File_write_ordered_end [file _ _]
                File_set_view [file _ _ _ _ _]
                File_set_size [file _]
                File_preallocate [file _]
                File_set_info [file _]
                File_set_atomicity [file _]
                File_seek_shared [file _ _]
                File_sync [file]
            }
            [Other] {
                Buffer_detach, Buffer_detach_c [_ _]
                Buffer_flush []
                Buffer_iflush [request]
                Comm_detach_buffer, Comm_detach_buffer_c [comm _ _]
                Comm_flush_buffer [comm]
                Comm_iflush_buffer [comm request]
                Session_detach_buffer, Session_detach_buffer_c [_ _ _]
                Session_flush_buffer [_]
                Session_iflush_buffer [_ request]
                Comm_set_info [comm _]
                Win_set_info [win _]
                Parrived [_ _ flag]
                File_seek [file _ _]
                File_get_size [file _]
                File_get_position_shared [file _]
                File_delete [_ _]
            }
            [Local] {
                Type_contiguous, Type_contiguous_c [_ _ newtype]
                Type_vector, Type_vector_c [_ _ _ _ newtype]
                Type_create_hvector, Type_create_hvector_c [_ _ _ _ newtype]
                Type_indexed, Type_indexed_c [_ _ _ _ newtype]
                Type_create_hindexed, Type_create_hindexed_c [_ _ _ _ newtype]
                Type_create_indexed_block, Type_create_indexed_block_c [_ _ _ _ newtype]
                Type_create_hindexed_block, Type_create_hindexed_block_c [_ _ _ _ newtype]
                Type_create_struct, Type_create_struct_c [_ _ _ _ newtype]
                Type_create_subarray, Type_create_subarray_c [_ _ _ _ _ _ newtype]
                Type_create_darray, Type_create_darray_c [_ _ _ _ _ _ _ _ _ newtype]
                Type_create_resized, Type_create_resized_c [_ _ _ newtype]
                Type_dup [_ newtype]
                Op_create, Op_create_c [_ _ newop]
                Op_free [op_out]
                Comm_group [_ newgroup]
                Comm_remote_group [_ newgroup]
                Group_incl [_ _ _ newgroup]
                Group_excl [_ _ _ newgroup]
                Group_range_incl [_ _ _ newgroup]
                Group_range_excl [_ _ _ newgroup]
                Group_union [_ _ newgroup]
                Group_intersection [_ _ newgroup]
                Group_difference [_ _ newgroup]
                Group_free [group_out]
                Comm_get_errhandler [comm errhandler]
                Comm_set_errhandler [comm errhandler]
                Win_get_errhandler [win errhandler]
                Win_set_errhandler [win errhandler]
            }
        }
    };
}
