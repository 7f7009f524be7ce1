#!/bin/bash
# Evolves a controller by the study's own command line, on the files that study_stack.py left in FOLDER, and fails
# unless it catches 0.97 of its chances in 3,000 fresh episodes.
#     tests/checks/study_skill.sh FOLDER
set -euo pipefail
ctrles=$(cd "$(dirname "$0")/../.." && pwd)/ctrlES
cd "${1:?name the folder that study_stack.py wrote}"

mpirun --oversubscribe -np 4 "$ctrles" \
    --rnn runs/rnn_v2/rnn.pt --vae runs/vae_v2/vae.pt --data data/v2/train data/v2/train_mix --out runs/ctrl_v2 \
    --mass-from-color --mass-holdout 0.85 1.2 --real-eval-metric interceptions --real-eval-every 5 \
    --real-eval-episodes 24 --real-eval-seed-base 7000 --inputs zh --reward dense --temperature 1.0 \
    --popsize 32 --rollouts 16 --dream-steps 150 --sigma0 0.5 --generations 200
mpirun --oversubscribe -np 4 "$ctrles" eval runs/ctrl_v2 --episodes 3000 --seed-base 1000000 --no-gifs --out runs/skill

"${PYTHON:-python3}" - <<'END'
import sys
import h5py

with h5py.File("runs/skill/eval.h5") as file:
    rate = file["main/ctrl_v2/caught"][:].sum() / file["main/ctrl_v2/chances"][:].sum()
print(f"catch rate {rate:.4f}")
sys.exit(int(not rate >= 0.97))
END
