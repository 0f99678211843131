// Two frames on the way to each call change their size from call to call, as with Fortran's automatic arrays.
#include "benchmark.h"

#define KEEP(memory) __asm__ volatile("" : : "r"(memory) : "memory")

static __attribute__((noinline)) void exchange(int bytes) {
    char buffer[bytes];
    message_to_self(0, 0);
    KEEP(buffer);
}

static __attribute__((noinline)) void smooth(int bytes) {
    char work[2 * bytes];
    exchange(bytes);
    KEEP(work);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    long messages = rounds(argc, argv, 333336);
    double start_s = MPI_Wtime();
    for (long sent = 0; sent < messages; sent++) smooth(16 + 16 * (sent * 7919 % 20000));
    report_timing(3 * messages, start_s);
    MPI_Finalize();
}
