// One call path through functions whose symbols are easily misread.
#include <mpi.h>

// In C++'s mangling, these are the types `double` and `int *`.
void d(void) { MPI_Barrier(MPI_COMM_WORLD); }
void Pi(void) { d(); }

// Procedures of the module `mesh`, as Fortran compilers name them.
void cray(void) __asm__("cray$mesh_");
void xl(void) __asm__("__mesh_NMOD_xl");
void nag(void) __asm__("mesh_MP_nag");
void intel(void) __asm__("mesh_mp_intel_");
void dotted(void) __asm__("mesh.dotted_");

void cray(void) { Pi(); }
void xl(void) { cray(); }
void nag(void) { xl(); }
void intel(void) { nag(); }
void dotted(void) { intel(); }

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    dotted();
    MPI_Finalize();
}
