# With an argument, the receive has the wrong type, and the send buffer changes too early.
import sys
from array import array

from mpi4py import MPI

wrong, world = len(sys.argv) > 1, MPI.COMM_WORLD
sent, received = array("i", [0, 0]), array("f" if wrong else "i", [0, 0])
request = world.Isend(sent, 1 - world.rank)  # changed
if wrong:
    sent[1] = 1
world.Recv(received, 1 - world.rank)  # mistyped
request.Wait()
assert world.allreduce(world.rank) == 1
