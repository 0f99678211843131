// Each scenario misuses MPI in one way on three ranks. With the argument `right`, all run in turn without their faults.
#include <pthread.h>

#include "../testing.h"

#define IGNORE MPI_STATUS_IGNORE

static int wrong, values[8], others[8];

static void unsafe_exchange(void) {
    if (rank == 2) return;
    if (rank == 1 && !wrong) MPI_Recv(others, 1, MPI_INT, 0, 0, WORLD, IGNORE);
    MPI_Send(values, 1, MPI_INT, 1 - rank, 0, WORLD); // unsafe_exchange
    if (rank == 0 || wrong) MPI_Recv(others, 1, MPI_INT, 1 - rank, 0, WORLD, IGNORE);
}

static void broadcast_before_receive(void) {
    if (rank == 1 && wrong) MPI_Recv(others, 1, MPI_INT, 0, 0, WORLD, IGNORE);
    MPI_Bcast(values, 1, MPI_INT, 0, WORLD); // broadcast_before_receive
    if (rank == 0) MPI_Send(values, 1, MPI_INT, 1, 0, WORLD);
    if (rank == 1 && !wrong) MPI_Recv(others, 1, MPI_INT, 0, 0, WORLD, IGNORE);
}

static void other_collective(void) {
    if (rank == 1 && wrong) MPI_Bcast(values, 1, MPI_INT, 0, WORLD); // other_collective
    else MPI_Barrier(WORLD);
}

static void other_root(void) {
    MPI_Bcast(values, 1, MPI_INT, wrong ? (rank + 1) % ranks : 0, WORLD); // other_root
}

static void other_size(void) {
    MPI_Bcast(values, rank == 2 && wrong ? 2 : 1, MPI_INT, 0, WORLD); // other_size
}

static void other_operator(void) {
    MPI_Allreduce(values, others, 1, MPI_INT, rank == 2 && wrong ? MPI_MAX : MPI_SUM, WORLD); // other_operator
}

static void other_gathered_type(void) {
    int counts[] = {2, 0, 1}, displacements[] = {0, 2, 2};
    MPI_Datatype type = rank == 1 || (rank == 2 && wrong) ? MPI_FLOAT : MPI_INT;
    MPI_Gatherv(values, counts[rank], type, others, counts, displacements, MPI_INT, 0, WORLD); // other_gathered_type
}

static void skipped_broadcast(void) {
    MPI_Comm pair;
    MPI_Comm_split(WORLD, rank < 2, 0, &pair);
    if (rank != 1 || !wrong) MPI_Bcast(values, 1, MPI_INT, 0, pair); // skipped_broadcast
    MPI_Comm_free(&pair);
}

// Two records of an int and a float each, received in another grouping.
static void other_record(void) {
    MPI_Datatype parts[] = {MPI_INT, MPI_FLOAT, MPI_INT, wrong ? MPI_INT : MPI_FLOAT}, type;
    MPI_Type_create_struct(rank ? 4 : 2, (int[]){1, 1, 1, 1}, (MPI_Aint[]){0, 4, 8, 12}, parts, &type);
    MPI_Type_commit(&type);
    if (rank == 0) MPI_Send(values, 2, type, 1, 0, WORLD);
    if (rank == 1) MPI_Recv(others, 2, type, 0, 0, WORLD, IGNORE); // other_record
    MPI_Type_free(&type);
}

static void short_receive(void) {
    if (rank == 0) MPI_Send(values, 4, MPI_INT, 1, 0, WORLD);
    if (rank == 1) MPI_Recv(others, wrong ? 3 : 5, MPI_INT, 0, 0, WORLD, IGNORE); // short_receive
}

static void short_request(void) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 1) MPI_Irecv(others, wrong ? 3 : 4, MPI_INT, 0, 0, WORLD, &request); // short_request
    MPI_Barrier(WORLD);
    if (rank == 0) MPI_Send(values, 4, MPI_INT, 1, 0, WORLD);
    if (rank == 1) MPI_Wait(&request, IGNORE);
}

static void unreceived(void) {
    if (rank == 0) MPI_Send(values, 1, MPI_INT, 1, 0, WORLD); // unreceived
    if (rank == 1 && !wrong) MPI_Recv(others, 1, MPI_INT, 0, 0, WORLD, IGNORE);
}

static void uncompleted(void) {
    MPI_Request request;
    if (rank == 0) MPI_Isend(values, 1, MPI_INT, 1, 0, WORLD, &request); // uncompleted
    if (rank == 0 && !wrong) MPI_Wait(&request, IGNORE);
    if (rank == 1) MPI_Recv(others, 1, MPI_INT, 0, 0, WORLD, IGNORE);
}

static void race(void) {
    if (rank == 2) sleep_ms(wrong ? 500 : 0);
    if (rank > 0) MPI_Send(values, 1, MPI_INT, 0, rank == 2 && !wrong, WORLD);
    if (rank == 0) MPI_Recv(others, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, IGNORE); // race
    if (rank == 0) MPI_Recv(others, 1, MPI_INT, 2, !wrong, WORLD, IGNORE);
}

static void leaked_communicators(void) {
    for (int step = 0; step < 25; step++) {
        MPI_Comm copy;
        MPI_Comm_dup(MPI_COMM_SELF, &copy); // leaked_communicators
        if (!wrong) MPI_Comm_free(&copy);
    }
}

static void leaked_datatype(void) {
    MPI_Datatype type;
    MPI_Type_contiguous(2, MPI_INT, &type); // leaked_datatype
    if (!wrong) MPI_Type_free(&type);
}

static void leaked_group(void) {
    MPI_Group all, none;
    MPI_Comm_group(WORLD, &all); // leaked_group
    MPI_Group_incl(all, 0, values, &none);
    if (!wrong) MPI_Group_free(&all);
}

static void keep_first(void *in, void *out, int *count, MPI_Datatype *type) {}

static void leaked_operator(void) {
    MPI_Op first;
    MPI_Op_create(keep_first, 0, &first); // leaked_operator
    MPI_Allreduce(values, others, 1, MPI_INT, first, WORLD);
    if (!wrong) MPI_Op_free(&first);
}

// Every other int, so that the gaps are free to change.
static MPI_Datatype column(void) {
    MPI_Datatype type;
    MPI_Type_create_subarray(2, (int[]){3, 2}, (int[]){3, 1}, (int[]){0, 0}, MPI_ORDER_C, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

static void changed_buffer(void) {
    MPI_Request request;
    MPI_Datatype type = column();
    MPI_Isend(values, 1, type, (rank + 1) % ranks, 0, WORLD, &request); // changed_buffer
    MPI_Type_free(&type);
    values[wrong ? 4 : 3]++;
    MPI_Recv(others, 3, MPI_INT, (rank + 2) % ranks, 0, WORLD, IGNORE);
    MPI_Wait(&request, IGNORE);
}

static void overlapping_receives(void) {
    MPI_Request requests[2];
    MPI_Datatype type = column();
    MPI_Irecv(others, 1, type, rank, 0, WORLD, &requests[0]);
    MPI_Irecv(others + (wrong ? 2 : 1), 1, type, rank, 0, WORLD, &requests[1]); // overlapping_receives
    for (int message = 0; message < 2; message++) MPI_Send(values, 3, MPI_INT, rank, 0, WORLD);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Type_free(&type);
}

static MPI_Win window(void) {
    int *cells;
    MPI_Win made;
    MPI_Win_allocate(4 * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &cells, &made);
    return made;
}

static void outside_epoch(void) {
    MPI_Win cells = window();
    if (!wrong) MPI_Win_fence(0, cells);
    if (rank == 0) MPI_Put(values, 1, MPI_INT, 1, 0, 1, MPI_INT, cells); // outside_epoch
    MPI_Win_fence(0, cells);
    MPI_Win_free(&cells);
}

static void unlocked_twice(void) {
    MPI_Win cells = window();
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, cells);
    MPI_Win_unlock(1, cells);
    if (rank == 0 && wrong) MPI_Win_unlock(1, cells); // unlocked_twice
    MPI_Win_free(&cells);
}

static void left_locked(void) {
    MPI_Win cells = window();
    if (rank == 0) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, cells); // left_locked
    if (rank == 0 && !wrong) MPI_Win_unlock(0, cells);
    MPI_Barrier(WORLD);
    if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, cells);
        MPI_Get(others, 1, MPI_INT, 0, 0, 1, MPI_INT, cells);
        MPI_Win_unlock(0, cells);
    }
    if (!wrong) MPI_Win_free(&cells);
}

static void conflicting_puts(void) {
    MPI_Win cells = window();
    MPI_Win_fence(0, cells);
    if (rank > 0) MPI_Put(values, 1, MPI_INT, 0, wrong ? 1 : rank, 1, MPI_INT, cells); // conflicting_puts
    MPI_Accumulate(values, 1, MPI_INT, 0, 3, 1, MPI_INT, MPI_SUM, cells);
    MPI_Win_fence(0, cells);
    if (rank == 1) MPI_Get(others, 4, MPI_INT, 0, 0, 4, MPI_INT, cells);
    MPI_Win_fence(0, cells);
    MPI_Win_free(&cells);
}

static void unflushed_put(void) {
    MPI_Win cells = window();
    MPI_Win_lock_all(0, cells);
    MPI_Put(values, 1, MPI_INT, 0, rank, 1, MPI_INT, cells);
    if (wrong) MPI_Win_flush_local(0, cells);
    else MPI_Win_flush(0, cells);
    MPI_Get(others, 1, MPI_INT, 0, rank, 1, MPI_INT, cells); // unflushed_put
    MPI_Win_unlock_all(cells);
    MPI_Win_free(&cells);
}

static void past_the_window(void) {
    MPI_Win cells = window();
    MPI_Win_set_errhandler(cells, MPI_ERRORS_RETURN);
    MPI_Win_fence(0, cells);
    if (rank == 0) MPI_Get(others, 2, MPI_INT, 1, wrong ? 3 : 2, 2, MPI_INT, cells); // past_the_window
    MPI_Win_fence(0, cells);
    MPI_Win_free(&cells);
}

static void *meet_self(void *unused) {
    MPI_Barrier(MPI_COMM_SELF); // other_thread
    return NULL;
}

// The right run asks for a higher thread level.
static void other_thread(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, meet_self, NULL);
    pthread_join(thread, NULL);
}

static void fatal_error(void) {
    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(WORLD, &handler);
    CHECK(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
    if (rank == 1) MPI_Type_size(wrong ? MPI_DATATYPE_NULL : MPI_INT, others); // fatal_error
    MPI_Barrier(WORLD);
}

static void returned_error(void) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    int result = MPI_Send(values, 1, MPI_INT, wrong ? ranks : MPI_PROC_NULL, 0, WORLD); // returned_error
    CHECK((result != MPI_SUCCESS) == wrong);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

static void no_finalize(void) {
    MPI_Barrier(WORLD); // no_finalize
    if (wrong) exit(0);
}

// `main` does these.
static void too_early(void) {}
static void too_late(void) {}

int main(int argc, char **argv) {
    static const struct scenario all[] = {
        SCENARIO(unsafe_exchange), SCENARIO(broadcast_before_receive), SCENARIO(other_collective), SCENARIO(other_root),
        SCENARIO(other_size), SCENARIO(other_operator), SCENARIO(other_gathered_type), SCENARIO(skipped_broadcast),
        SCENARIO(other_record), SCENARIO(short_receive), SCENARIO(short_request), SCENARIO(unreceived),
        SCENARIO(uncompleted), SCENARIO(race), SCENARIO(leaked_communicators), SCENARIO(leaked_datatype),
        SCENARIO(leaked_group), SCENARIO(leaked_operator), SCENARIO(changed_buffer), SCENARIO(overlapping_receives),
        SCENARIO(outside_epoch), SCENARIO(unlocked_twice), SCENARIO(left_locked), SCENARIO(conflicting_puts),
        SCENARIO(unflushed_put), SCENARIO(past_the_window), SCENARIO(fatal_error), SCENARIO(returned_error),
        SCENARIO(no_finalize), SCENARIO(too_early), SCENARIO(too_late), SCENARIO(other_thread),
    };
    int level;
    wrong = strcmp(argv[1], "right") != 0;
    if (wrong && CHOSEN(all, argv) == too_early) MPI_Comm_rank(WORLD, &rank); // too_early
    MPI_Init_thread(NULL, NULL, wrong ? MPI_THREAD_FUNNELED : MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    if (wrong) CHOSEN(all, argv)();
    // A second thread makes some checks unsure, so it comes only on request.
    for (int next = 0; !wrong && next < LENGTH(all) - (argc == 2); next++) {
        all[next].run();
        MPI_Barrier(WORLD);
    }
    MPI_Finalize();
    if (wrong && CHOSEN(all, argv) == too_late) MPI_Comm_size(WORLD, &ranks); // too_late
}
