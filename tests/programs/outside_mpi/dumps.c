// All ranks alike: they solve for a quarter of each step, and spend the rest in a region that writes.
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#include "../../../include/rankscope.h"

#define OWN __attribute__((noipa)) static void

static char block[1 << 20];
static volatile double sink;
static int file;

OWN solve(void) {
    for (double end = MPI_Wtime() + 0.02; MPI_Wtime() < end;)
        for (int i = 0; i < 20000; i++) sink += i;
}

OWN put(double seconds) {
    for (double end = MPI_Wtime() + seconds; MPI_Wtime() < end;) sink += pwrite(file, block, sizeof block, 0);  // PUT
}

OWN dump(void) {
    put(0.06);
    sink++;
}

int main(int argc, char **argv) {
    int rank;
    char name[32];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    sprintf(name, "secret-%d.bin", rank);
    file = open(name, O_WRONLY | O_CREAT, 0600);
    for (int step = 0; step < 15; step++) {
        solve();
        rankscope_begin("output");
        dump();
        rankscope_end("output");
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
}
