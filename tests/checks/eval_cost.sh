#!/bin/bash
# Times an evaluation of nine policies against one default training run, then shows the peak memory of an evaluation
# at 300 and at 30,000 episodes. Run it from the project's root, on a quiet machine. Needs GNU time.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

measure() {
    local label=$1
    shift
    command time -f "$label: %e s, %M kB in the largest process" mpirun -np "${RANKS:-2}" ./ctrlES "$@" --quiet >/dev/null
}

measure "a default run, without its evaluation" --no-eval --seed 1 --out "$work/1"
for seed in 2 3; do
    measure "a short run" --no-eval --generations 20 --seed "$seed" --out "$work/$seed"
done
measure "one run, with the report" eval "$work/1" --out "$work/eval"
measure "nine policies, with the report" eval "$work"/[123] --out "$work/eval"

measure "a run with no best_real" --no-eval --generations 20 --real-eval-every 0 --out "$work/4"
for episodes in 300 30000; do
    measure "$episodes episodes" eval "$work/4" --episodes "$episodes" --seed-base 20000 --out "$work/eval"
done
