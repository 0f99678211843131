#!/bin/bash
here=$(dirname "$(readlink -f "$0")"); version=$1; shift
exec "$@" mpirun -np 2 gmx_mpi -quiet mdrun -s water.tpr -ntomp 1 -dlb no -noconfout -dd $([ "$version" = fixed ] && echo 1 2 1 || echo 2 1 1)
