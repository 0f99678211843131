"""An aluminium cell in GPAW. After each iteration, an observer evaluates trial structures with a classical potential."""

import sys

from ase.build import bulk
from ase.calculators.emt import EMT
from gpaw import GPAW
from gpaw.mpi import world


def screen() -> None:
    for seed in range(8):
        if world.rank == (seed % world.size if sys.argv[1] == "fixed" else 0):
            trial = bulk("Al", cubic=True).repeat(2)
            trial.rattle(seed=seed)
            trial.calc = EMT()
            trial.get_potential_energy()


atoms = bulk("Al", cubic=True)
atoms.calc = GPAW(mode="fd", h=0.22, kpts=(2, 2, 2), symmetry="off", txt="gpaw.txt")
atoms.calc.attach(screen, 1)
atoms.get_potential_energy()
