// The constants of an `Abi` that mpi-sys lacks.
#include <mpi.h>

void *const rankscope_in_place = MPI_IN_PLACE;
const MPI_Datatype rankscope_byte = MPI_BYTE;
const int rankscope_root = MPI_ROOT;
const int rankscope_combiner_named = MPI_COMBINER_NAMED;
const int rankscope_lock_exclusive = MPI_LOCK_EXCLUSIVE;
const int rankscope_thread_serialized = MPI_THREAD_SERIALIZED;
const int rankscope_err_truncate = MPI_ERR_TRUNCATE;
const int rankscope_err_unsupported_operation = MPI_ERR_UNSUPPORTED_OPERATION;
