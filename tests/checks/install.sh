#!/bin/bash
# Builds the last commit from its archive with gcc and from a clone with clang, installs each, deletes the sources, and
# runs the installed program in an empty folder. Arguments go to that job; with none, it is the main job.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# check SOURCES COMPILER JOB_OPTION...
check() {
    local sources=$1 stage="$work/stage $2" make=(make -s -C "$1" "DESTDIR=$work/stage $2" PREFIX=/opt)
    OMPI_CC=$2 "${make[@]}" -j"$(getconf _NPROCESSORS_ONLN)" install CFLAGS="-O2 -Werror"
    "${make[@]}" uninstall
    [ -z "$(find "$stage" -type f)" ]
    "${make[@]}" install
    touch "$sources/kernels/base/world.h"
    "${make[@]}" -n | grep 'mpi/worlds\.c' >/dev/null
    rm -rf "$sources"
    shift 2
    (
        cd "$(mktemp -d "$work/empty.XXXXXX")"
        "$stage/opt/bin/ctrlES" --version
        mpirun --allow-run-as-root --oversubscribe -np 4 "$stage/opt/bin/ctrlES" "$@"
        ls runs/*/{model.h5,run.h5,eval.h5,summary.md,report.html}
        ls "$stage/opt/include/ctrles_world.h" "$stage/opt/share/ctrlES/slurm/"{run,sweep,study}.sh
    )
}

rm -f build/ctrlES-*.tar.gz
make -s dist
tar -xzf build/ctrlES-*.tar.gz -C "$work"
check "$work"/ctrlES-* gcc "$@"
git clone -q "file://$PWD" "$work/clone"
check "$work/clone" clang "$@"
echo "Both installations work."
