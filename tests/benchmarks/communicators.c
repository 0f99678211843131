// Each step splits the ranks anew, copies the halves, uses both communicators once and frees them.
#include "benchmark.h"

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (long step = rounds(argc, argv, 10000); step > 0; step--) {
        int sum;
        MPI_Comm half, copy;
        MPI_Comm_split(MPI_COMM_WORLD, rank >> step % 2 & 1, rank, &half);
        MPI_Comm_dup(half, &copy);
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, half);
        MPI_Bcast(&sum, 1, MPI_INT, 0, copy);
        MPI_Comm_free(&copy);
        MPI_Comm_free(&half);
    }
    MPI_Finalize();
}
