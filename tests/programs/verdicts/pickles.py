"""Sums a few numbers over the ranks, as Python objects or, given any argument, as a buffer."""

import array
import sys

from mpi4py import MPI


def total() -> None:
    if len(sys.argv) > 1:
        MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, numbers)
    else:
        MPI.COMM_WORLD.allgather(numbers)


numbers = array.array("d", [0.0] * 6)
for _ in range(40000):
    total()
