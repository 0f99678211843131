// Times MPI_Init, MPI_Finalize and each of a million messages to self, as the application feels them.
// Rank 0 prints four times in ms: MPI_Init, the first message, the longest of the others, MPI_Finalize.
#include <mpi.h>
#include <stdio.h>
#include <time.h>

static double lap_ms(void) {
    static double before;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    double now = time.tv_sec * 1e3 + time.tv_nsec / 1e6, lap = now - before;
    before = now;
    return lap;
}

int main(int argc, char **argv) {
    int rank, sent = 0, received;
    lap_ms();
    MPI_Init(&argc, &argv);
    double init = lap_ms(), first = 0, longest = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    lap_ms();
    for (int message = 0; message < 1000000; message++) {
        MPI_Sendrecv(&sent, 1, MPI_INT, rank, 0, &received, 1, MPI_INT, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        double lap = lap_ms();
        if (message == 0) first = lap;
        else if (lap > longest) longest = lap;
    }
    MPI_Barrier(MPI_COMM_WORLD);
    lap_ms();
    MPI_Finalize();
    if (rank == 0) printf("ms: %f %f %f %f\n", init, first, longest, lap_ms());
}
