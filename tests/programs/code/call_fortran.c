// Does the MPI calls for procedures.f90, so that any Fortran compiler can build that.
#include <mpi.h>

void step_(void);

void meet(void) { MPI_Barrier(MPI_COMM_WORLD); }

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    step_();
    MPI_Finalize();
}
