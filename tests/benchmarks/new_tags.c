// No two messages have the same tag, so no send or receive repeats a signature.
#include "benchmark.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    long messages = rounds(argc, argv, 333336);
    double start_s = MPI_Wtime();
    for (long sent = 0; sent < messages; sent++) message_to_self(0, sent);
    report_timing(3 * messages, start_s);
    MPI_Finalize();
}
