#!/usr/bin/env bash
# Gradescope runs this once, as it builds the autograder's image.
set -euo pipefail
chmod +x /autograder/source/lab
/autograder/source/lab version
