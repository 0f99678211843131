// usage: waits SCENARIO LATE_RANK
// As ../waits.c, for requests, topologies, windows and files.
#include "../delay.h"

static int out[4], in[4], *memory, late_rank;
static MPI_Comm comm;
static MPI_Win window;
static MPI_File file;
static MPI_Group partner;
static MPI_Request request;

static void complete(void) { MPI_Wait(&request, MPI_STATUS_IGNORE); }

static void immediate_allreduce(void) {
    MPI_Iallreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD, &request);
    complete();
}

static void neighbour_exchange(void) { MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, comm); }

// Rank 0 is the root, and alone in its group.
static void bridge_broadcast(void) { MPI_Bcast(out, 1, MPI_INT, rank == 0 ? MPI_ROOT : 0, comm); }

static void duplicate(void) { MPI_Comm_dup(WORLD, &comm); }

static void window_fence(void) { MPI_Win_fence(0, window); }

static void window_free(void) { MPI_Win_free(&window); }

// Rank 0 puts into rank 1.
static void window_pair(void) {
    if (rank == 0) {
        MPI_Win_start(partner, 0, window);
        MPI_Put(out, 1, MPI_INT, 1, 0, 1, MPI_INT, window);
        MPI_Win_complete(window);
    } else {
        MPI_Win_post(partner, 0, window);
        MPI_Win_wait(window);
    }
}

static void window_polled(void) {
    int done = 0;
    if (rank == 0) return window_pair();
    MPI_Win_post(partner, 0, window);
    while (!done) MPI_Win_test(window, &done);
}

// The late rank holds its own lock. Rank 1 wants that lock, and rank 2 everyone's.
static void window_lock(void) {
    if (rank == 1) MPI_Win_lock(MPI_LOCK_SHARED, late_rank, 0, window);
    if (rank == 2) MPI_Win_lock_all(0, window);
    if (rank != late_rank) MPI_Get(in, 1, MPI_INT, late_rank, 0, 1, MPI_INT, window);
    rank == 2 ? MPI_Win_unlock_all(window) : MPI_Win_unlock(late_rank, window);
}

static void file_write(void) { MPI_File_write_ordered(file, out, 1, MPI_INT, MPI_STATUS_IGNORE); }

static void persistent_barrier(void) {
    MPI_Start(&request);
    complete();
}

// Both sides have started; what is late is the data.
static void partitions(void) {
#if HAS_MPI_4
    if (rank == 0) MPI_Pready_range(0, 3, request);
#endif
    complete();
}

static void prepare(action operation, const char *name) {
    // The only edge leads from rank 2 to rank 1.
    if (operation == neighbour_exchange)
        MPI_Dist_graph_create_adjacent(WORLD, rank == 1, (int[]){2}, out, rank == 2, (int[]){1}, out, MPI_INFO_NULL, 0,
                                       &comm);
    if (operation == bridge_broadcast) {
        MPI_Comm side;
        MPI_Comm_split(WORLD, rank == 0, rank, &side);
        MPI_Intercomm_create(side, 0, WORLD, rank == 0, 0, &comm);
    }
    if (operation == file_write) MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    if (strncmp(name, "window", 6) == 0) {
        MPI_Group everyone;
        MPI_Comm_group(WORLD, &everyone);
        MPI_Group_incl(everyone, 1, (int[]){rank == 0}, &partner);
        MPI_Win_allocate(sizeof out, sizeof(int), MPI_INFO_NULL, WORLD, &memory, &window);
    }
    if (operation == window_lock) {
        if (rank == late_rank) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
        MPI_Barrier(WORLD);
    }
#if HAS_MPI_4
    if (operation == persistent_barrier) MPI_Barrier_init(WORLD, MPI_INFO_NULL, &request);
    if (operation == partitions) {
        if (rank == 0) MPI_Psend_init(out, 4, 1, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &request);
        if (rank == 1) MPI_Precv_init(in, 4, 1, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &request);
        MPI_Start(&request);
    }
#endif
}

int main(int argc, char **argv) {
    const struct scenario scenarios[] = {
        SCENARIO(immediate_allreduce), SCENARIO(neighbour_exchange),     SCENARIO(bridge_broadcast), SCENARIO(duplicate),
        SCENARIO(window_fence),        SCENARIO(window_free),        SCENARIO(window_pair), SCENARIO(window_polled),      SCENARIO(window_lock),
        SCENARIO(file_write),          SCENARIO(persistent_barrier), SCENARIO(partitions),
    };
    start(&argc, &argv);
    CHECK(argc == 3);
    action operation = CHOSEN(scenarios, argv);
    late_rank = atoi(argv[2]);
    window = MPI_WIN_NULL;
    request = MPI_REQUEST_NULL;
    prepare(operation, argv[1]);
    time_with_late_rank(operation, late_rank);
    if (operation == file_write) MPI_File_close(&file);
    if (window != MPI_WIN_NULL) MPI_Win_free(&window);
    if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
    finish();
}
