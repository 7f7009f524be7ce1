#!/bin/bash
# Gives libraries of a conda environment a folder of their own, with what they need, as a module or a keg has.
#
#   keg.sh ENVIRONMENT_FOLDER NEW_FOLDER LIBRARY...
set -euo pipefail
conda=$1 keg=$2
mkdir -p "$keg/lib"
ln -s "$conda/include" "$keg"
for library in "${@:3}"; do
    ln -sf "$conda/lib/lib$library".so* "$keg/lib"
    /usr/bin/ldd "$conda/lib/lib$library.so" | while read -r _ _ needed _; do
        [[ $needed != "$conda"/* ]] || ln -sf "$needed" "$keg/lib"
    done
done
