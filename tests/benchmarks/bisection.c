// A recursion that calls itself from two lines, so that each of its 1,024 leaves has a call path of its own.
#include "benchmark.h"

enum { LEVELS = 10 };

static __attribute__((noinline)) void bisect(int levels) {
    if (levels == 0) {
        message_to_self(0, 0);
    } else {
        bisect(levels - 1);
        bisect(levels - 1);
    }
    __asm__ volatile("");
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    long trees = rounds(argc, argv, 326);
    double start_s = MPI_Wtime();
    for (long done = 0; done < trees; done++) bisect(LEVELS);
    report_timing(3 * (trees << LEVELS), start_s);
    MPI_Finalize();
}
