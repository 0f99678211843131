"""Conjugate gradients in PETSc, with a monitor that saves the iterate."""

import sys

import numpy
import scipy.sparse
from petsc4py import PETSc

ROWS, BAND = 200_000, 500


def save(solver: PETSc.KSP, iteration: int, residual: float) -> None:
    if iteration % 40 == 39:
        numpy.savetxt(f"iterate-{PETSc.COMM_WORLD.rank}.txt", solver.getSolution().getArray(readonly=True))


solution = PETSc.Vec().createMPI(ROWS)
whole = scipy.sparse.diags([-1, -1, 4, -1, -1], [-BAND, -1, 0, 1, BAND], (ROWS, ROWS), "csr")
own = whole[slice(*solution.getOwnershipRange())]
matrix = PETSc.Mat().createAIJ(ROWS, csr=(own.indptr, own.indices, own.data))
right_side = solution.duplicate()
right_side.set(1)
solver = PETSc.KSP().create()
solver.setOperators(matrix)
solver.setType("cg")
solver.setTolerances(rtol=1e-12)
if sys.argv[1] != "fixed":
    solver.setMonitor(save)
solver.solve(right_side, solution)
