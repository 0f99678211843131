// Eight call paths share each return address and stack pointer.
#include "benchmark.h"

static __attribute__((noinline)) void helper(void) { message_to_self(0, 0); }

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    long messages = rounds(argc, argv, 333336);
    double start_s = MPI_Wtime();
    for (long sent = 0; sent < messages; sent += 8) {
        helper(), helper(), helper(), helper();
        helper(), helper(), helper(), helper();
    }
    report_timing(3 * messages, start_s);
    MPI_Finalize();
}
