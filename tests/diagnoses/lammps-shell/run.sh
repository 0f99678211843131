#!/bin/bash
here=$(dirname "$(readlink -f "$0")"); version=$1; shift
exec "$@" mpirun -np 2 lmp -log none -in "$here/in.lammps" -var command "$([ "$version" = fixed ] && echo "print next" || echo "shell sleep 0.04")"
