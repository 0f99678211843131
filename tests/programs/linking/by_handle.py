"""Mixes mpi4py with a barrier through ctypes."""

import ctypes

from mpi4py import MPI

library = ctypes.CDLL("libmpi.so.40")
for _ in range(10):
    library.MPI_Barrier(ctypes.c_void_p(MPI._handleof(MPI.COMM_WORLD)))
