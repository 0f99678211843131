// Under MPICH, the rank in the argument starts a session before the world, as a library of its own might.
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    MPI_Session session;
    int has_session = strcmp(getenv("PMI_RANK"), argv[1]) == 0;
    if (has_session) MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    MPI_Init(&argc, &argv);
    MPI_Barrier(MPI_COMM_WORLD);
    if (has_session) MPI_Session_finalize(&session);
    MPI_Finalize();
}
