"""Rank 1 is late at every step, for the reason that the argument names. It needs nothing but a library with MPI."""

import ctypes
import hashlib
import os
import sys
import time

try:
    from mpi4py import MPI

    rank, barrier = MPI.COMM_WORLD.rank, MPI.COMM_WORLD.Barrier
except ImportError:
    ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL)
    mpi = ctypes.CDLL(None)
    world = ctypes.byref(ctypes.c_char.in_dll(mpi, "ompi_mpi_comm_world"))
    mpi.MPI_Init(None, None)
    rank, barrier = int(os.environ["OMPI_COMM_WORLD_RANK"]), lambda: mpi.MPI_Barrier(world)
    __import__("atexit").register(mpi.MPI_Finalize)

BLOCK = bytes(4 << 20)


def even():
    return sum(range(500_000))


def interpret():
    total = 0
    for number in range(50_000): total += number * number  # INTERPRET


def digest():
    hashlib.sha256(BLOCK).digest()  # DIGEST


def checkpoint(file=[]):
    file = file or file.append(os.open("state.npy", os.O_WRONLY | os.O_CREAT)) or file
    os.pwrite(file[0], BLOCK[:4096], 0)
    os.fsync(file[0])  # CHECKPOINT


def doze():
    time.sleep(0.007)  # DOZE


def step(cause):
    even()
    end = time.monotonic() + 0.06
    while rank == 1 and time.monotonic() < end:
        cause()
    barrier()  # FIRST
    barrier()  # SECOND


for _ in range(8):
    step(globals()[sys.argv[1]])
