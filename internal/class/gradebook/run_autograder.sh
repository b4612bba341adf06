#!/usr/bin/env bash
# Gradescope copies this to /autograder, and runs it for each submission.
set -euo pipefail
cd "$(dirname "$0")"
read -r lab <source/lab-name

# Status 1 is a failed step, which is a grade like any other.
source/lab grade "$lab" submission --format gradescope --output results/results.json || (($? == 1))
