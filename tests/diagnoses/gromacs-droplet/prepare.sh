#!/bin/bash
"$(dirname "$0")/../water.sh" water "7 4 4" nsteps=600
