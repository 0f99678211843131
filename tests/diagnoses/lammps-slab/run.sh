#!/bin/bash
here=$(dirname "$(readlink -f "$0")"); version=$1; shift
exec "$@" mpirun -np 2 lmp -log none -in "$here/../../../examples/slab.lammps" -var balance "$([ "$version" = fixed ] && echo 1 || echo 0)"
