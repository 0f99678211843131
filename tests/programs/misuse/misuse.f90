! With an argument, the receive has the wrong type, and the send buffer changes too early.
program misuse
  use mpi
  implicit none
  integer :: rank, request, error, received(2), datatype
  integer, volatile :: sent(2) = 0
  logical :: wrong

  wrong = command_argument_count() > 0
  datatype = merge(MPI_REAL, MPI_INTEGER, wrong)
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Isend(sent, 2, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, request, error) ! // changed
  if (wrong) sent(2) = 1
  call MPI_Recv(received, 2, datatype, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error) ! // mistyped
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  call MPI_Allreduce(MPI_IN_PLACE, rank, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
