// A message at every level of a recursion that is deeper than the frames that a call path keeps.
#include "benchmark.h"

enum { LEVELS = 600 };

static __attribute__((noinline)) void descend(int levels) {
    message_to_self(0, 0);
    if (levels > 1) descend(levels - 1);
    __asm__ volatile("");
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    long descents = rounds(argc, argv, 556);
    double start_s = MPI_Wtime();
    for (long done = 0; done < descents; done++) descend(LEVELS);
    report_timing(3 * LEVELS * descents, start_s);
    MPI_Finalize();
}
