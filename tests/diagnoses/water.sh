#!/bin/bash
# water.sh NAME BOX SETTING...: makes NAME.tpr, a 4 nm cube of water at the origin of that box.
set -e
name=$1 box=$2; shift 2
gmx -quiet solvate -cs spc216.gro -box 4 4 4 -o cube.gro
gmx -quiet editconf -f cube.gro -box $box -noc -o water.gro
printf '%s\n' '#include "amber99.ff/forcefield.itp"' '#include "amber99.ff/tip3p.itp"' '[ system ]' water '[ molecules ]' \
    "SOL $(grep -c OW water.gro)" > water.top
printf '%s\n' dt=0.001 coulombtype=reaction-field rcoulomb=1.2 rvdw=1.2 gen-vel=yes gen-seed=7 "$@" > "$name.mdp"
gmx -quiet grompp -f "$name.mdp" -c water.gro -p water.top -o "$name.tpr" -maxwarn 2
