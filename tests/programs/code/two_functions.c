// Two functions run between the same two MPI calls. With an argument, rank 1 has that many times the work in one.
#include <mpi.h>
#include <stdlib.h>

void even(long rounds), uneven(long rounds);

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 30; step++) {
        double sum = 1;
        even(30000000);
        uneven(5000000 * (rank == 1 && argc > 1 ? atol(argv[1]) : 1));
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Finalize();
}
