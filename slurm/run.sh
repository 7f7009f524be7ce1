#!/bin/bash
# One ctrlES command as a Slurm job, which requeues itself at its time limit and carries on.
#
#   sbatch --nodes 4 --ntasks-per-node 32 --time 60 run.sh [COMMAND] [OPTION...]
#
# CTRLES           the program; by default ./ctrlES, or else the one installed with this script, or the one on PATH
# CTRLES_LAUNCHER  what starts the ranks; by default "srun --mpi=pmix". Without PMIx, use "mpirun".
#
#SBATCH --job-name=ctrlES
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@60
set -u

if [ -z "${SLURM_JOB_ID-}" ]; then
    echo "run.sh: this is a batch script; submit it with sbatch" >&2
    exit 2
fi

# A task of sweep.sh finds its words in a file, one to a line.
if [ "${1-}" = --tasks ]; then
    words=()
    while IFS= read -r word; do
        words+=("$word")
    done <"$2/$SLURM_ARRAY_TASK_ID" || exit 2
    set -- "${words[@]}"
fi

# A requeued job must come back to the same place.
out=runs/job-$SLURM_JOB_ID
case ${1-} in
learn) out=$out/model.h5 ;;
bench | info) out= ;;
esac
for word; do
    case $word in --out | --out=* | --help | --version) out= ;; esac
done
[ -z "$out" ] || set -- "$@" --out "$out"

# Slurm runs a copy of this script, which cannot look beside itself, so `make install` fills in the next line.
installed=
program=ctrlES
for path in "$installed" ./ctrlES; do
    [[ -f $path && -x $path ]] && program=$path
done
read -r -a launcher <<<"${CTRLES_LAUNCHER:-srun --mpi=pmix}"

# Left to itself, srun lets the other ranks wait for a dead one until the time limit. They normally all end together.
export SLURM_WAIT=${SLURM_WAIT:-15}
# At a site with KillOnBadExit, the first rank to exit with 75 would have the others killed, and the 75 would be lost.
export SLURM_KILL_BAD_EXIT=0
# Otherwise srun inherits sbatch's --export, and the ranks have no PATH.
export SLURM_EXPORT_ENV=ALL

# Slurm warns this script alone. Both srun and mpirun pass the signal on to every rank.
"${launcher[@]}" "${CTRLES:-$program}" "$@" &
job=$!
trap 'interrupted=true; kill -USR1 $job 2>/dev/null' USR1
interrupted=true
while $interrupted; do
    interrupted=false
    wait $job
    status=$?
done

# A killed rank gets few more tries: it may have run out of memory, and would again.
case $status in
75) tries=100 ;;
137) tries=3 ;;
*) tries=0 ;;
esac
if [ "${SLURM_RESTART_COUNT:-0}" -lt $tries ]; then
    echo "run.sh: exit code $status, so job $SLURM_JOB_ID goes back in the queue"
    if [ -n "${SLURM_ARRAY_JOB_ID-}" ]; then # an array's last task shares its number with the whole array
        scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
    else
        scontrol requeue "$SLURM_JOB_ID"
    fi
fi
exit "$status"
