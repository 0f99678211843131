#!/bin/bash
here=$(dirname "$(readlink -f "$0")"); version=$1; shift
exec "$@" mpirun -np 2 gpaw python "$here/main.py" "$version"
