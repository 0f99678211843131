#!/bin/bash
here=$(dirname "$(readlink -f "$0")"); version=$1; shift
exec "$@" mpirun -np 2 gmx_mpi -quiet mdrun -s "$version.tpr" -ntomp 1 -noconfout
