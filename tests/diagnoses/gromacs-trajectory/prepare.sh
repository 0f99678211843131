#!/bin/bash
water="$(dirname "$0")/../water.sh"
"$water" bad "4 4 4" nsteps=500 nstxout-compressed=1 nstxout=1 nstvout=1 nstfout=1
"$water" fixed "4 4 4" nsteps=500
