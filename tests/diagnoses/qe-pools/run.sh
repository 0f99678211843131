#!/bin/bash
here=$(dirname "$(readlink -f "$0")"); version=$1; shift
cp /usr/share/espresso/pseudo/Si.pz-vbc.UPF Si.UPF
exec "$@" mpirun -np 2 pw.x -nk "$([ "$version" = fixed ] && echo 1 || echo 2)" -in "$here/silicon.in"
