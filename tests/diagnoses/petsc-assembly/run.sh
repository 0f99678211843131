#!/bin/bash
here=$(dirname "$(readlink -f "$0")"); version=$1; shift
# Debian keeps petsc4py outside the module path.
PETSC_DIR=$(echo /usr/lib/petscdir/*/*-real)
export PETSC_DIR PYTHONPATH=$PETSC_DIR/lib/python3/dist-packages
exec "$@" mpirun -np 2 /usr/bin/python3 "$here/main.py" "$version"
