// Each rank messages itself: the cheapest real traffic, so the tracer's share is at its largest.
#include "benchmark.h"

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    long messages = rounds(argc, argv, 333336);
    double start_s = MPI_Wtime();
    for (long sent = 0; sent < messages; sent++) message_to_self(rank, 0);
    report_timing(3 * messages, start_s);
    MPI_Finalize();
}
