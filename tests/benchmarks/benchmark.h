// How a workload reports to `cargo xtask bench`.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

// The rounds to make: `usual`, times the program's argument if it has one.
static inline long rounds(int argc, char **argv, long usual) { return argc > 1 ? usual * atol(argv[1]) : usual; }

// Call after the timed loop, in which each rank made `calls` MPI calls in `seconds`.
static inline void report_seconds(long calls, double seconds) {
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (rank == 0) printf("%ld calls, %.3f ns each\n", calls * ranks, seconds * 1e9 / calls);
}

static inline void report_timing(long calls, double start_s) { report_seconds(calls, MPI_Wtime() - start_s); }

static inline void message_to_self(int rank, int tag) {
    int sent = 0, received;
    MPI_Request request;
    MPI_Irecv(&received, 1, MPI_INT, rank, tag, MPI_COMM_WORLD, &request);
    MPI_Send(&sent, 1, MPI_INT, rank, tag, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}
