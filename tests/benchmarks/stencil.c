// A heat equation on strips: each step swaps edge rows with both neighbours, relaxes, and sums the change.
// Usage: stencil COLUMNS ROWS STEPS. Few rows make communication dominate.
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int columns = atoi(argv[1]), rows = atoi(argv[2]), steps = atoi(argv[3]);
    int above = (rank + 1) % ranks, below = (rank + ranks - 1) % ranks, cells = columns * (rows + 2);
    double *now = malloc(cells * sizeof(double)), *next = malloc(cells * sizeof(double));
    for (int cell = 0; cell < cells; cell++) now[cell] = next[cell] = 1 + cell % 7;
    for (int step = 0; step < steps; step++) {
        MPI_Sendrecv(now + rows * columns, columns, MPI_DOUBLE, above, 0, now, columns, MPI_DOUBLE, below, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Sendrecv(now + columns, columns, MPI_DOUBLE, below, 1, now + (rows + 1) * columns, columns, MPI_DOUBLE,
                     above, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        double change = 0, total, *old = now;
        for (int cell = columns; cell < cells - columns; cell++) {
            next[cell] = (now[cell - 1] + now[cell + 1] + now[cell - columns] + now[cell + columns]) / 4;
            change += next[cell] - now[cell];
        }
        MPI_Allreduce(&change, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        now = next, next = old;
    }
    MPI_Finalize();
}
