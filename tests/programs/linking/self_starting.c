// A library that starts MPI as it is opened, and ends it as it is closed.
#include <mpi.h>
#include <stddef.h>

__attribute__((constructor)) static void begin(void) {
    MPI_Init(NULL, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
}

__attribute__((destructor)) static void end(void) { MPI_Finalize(); }
