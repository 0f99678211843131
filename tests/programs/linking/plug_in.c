// Built with -DNAME=... into libraries that differ only in the name of the function that works and calls MPI.
#include <mpi.h>
#include <time.h>

__attribute__((noinline)) void NAME(int barriers) {
    for (clock_t began = clock(); clock() - began < CLOCKS_PER_SEC / 5;)
        for (volatile int turn = 0; turn < 1000000; turn++) {}
    for (int turn = 0; turn < barriers; turn++) MPI_Barrier(MPI_COMM_SELF);
}

void run(int barriers) { NAME(barriers); }
