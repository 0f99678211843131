// Rank 0 hands out tasks to whoever asks first. Every receive has a wildcard, and every task a tag of its own.
#include "benchmark.h"

enum { STOP };

static void hand_out(long tasks, int workers) {
    for (long task = tasks; task > -workers; task--) {
        int result;
        MPI_Status status;
        MPI_Recv(&result, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        MPI_Send(&result, 1, MPI_INT, status.MPI_SOURCE, task > 0 ? task : STOP, MPI_COMM_WORLD);
    }
}

static void work(void) {
    int result = 0;
    MPI_Status status = {.MPI_TAG = STOP};
    do {
        MPI_Send(&result, 1, MPI_INT, 0, status.MPI_TAG, MPI_COMM_WORLD);
        MPI_Recv(&result, 1, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    } while (status.MPI_TAG != STOP);
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (rank == 0) hand_out(rounds(argc, argv, 250000), ranks - 1);
    else work();
    MPI_Finalize();
}
