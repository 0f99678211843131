"""A banded system in PETSc, whose rows are set one by one."""

import sys

from petsc4py import PETSc

ROWS, BAND = 250_000, 500


def fill(matrix: PETSc.Mat, rows: range) -> None:
    for row in rows:
        columns = [column for column in (row - BAND, row - 1, row, row + 1, row + BAND) if 0 <= column < ROWS]
        matrix.setValues(row, columns, [4.001 if column == row else -1.0 for column in columns])


matrix = PETSc.Mat().createAIJ(ROWS, nnz=(5, 5))
if sys.argv[1] == "fixed":
    fill(matrix, range(*matrix.getOwnershipRange()))
elif PETSc.COMM_WORLD.rank == 0:
    fill(matrix, range(ROWS))
matrix.assemble()
solution, right_side = matrix.createVecs()
right_side.set(1)
solver = PETSc.KSP().create()
solver.setOperators(matrix)
solver.setType("cg")
solver.solve(right_side, solution)
