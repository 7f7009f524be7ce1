#!/bin/bash
# Submits the whole study as one job of run.sh. Run it directly, not through sbatch.
#
#   study.sh [SBATCH_OPTION...] [-- STUDY_OPTION...]
#   study.sh --nodes 2 --ntasks-per-node 16 --time 60 -- --seeds 5 --out runs/study
set -eu

run=$(dirname "$0")/run.sh
if [ ! -f "$run" ]; then
    echo "study.sh: run.sh is not beside this script; run study.sh directly, not through sbatch" >&2
    exit 2
fi

submit=(sbatch --job-name=ctrlES-study)
while [ $# -gt 0 ] && [ "$1" != -- ]; do
    submit+=("$1")
    shift
done
[ $# -eq 0 ] || shift
exec "${submit[@]}" "$run" study "$@"
