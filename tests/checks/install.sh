#!/bin/bash
# Builds the last commit from its archive with gcc and from a clone with clang, installs each, deletes the sources, and
# runs `mpirun -np 4 ctrlES` in an empty folder. Its controller must catch 0.95 of its chances.
#
#   [CFLAGS=...] install.sh [TRAIN_OPTION...]      options shrink the job, and then any catch rate passes
set -euo pipefail
export CFLAGS="${CFLAGS:--O2 -g} -Werror" OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
python=$(command -v "$(sh .ci/setup --python)")
[[ $python == /* ]] || python=$PWD/$python
job=("$@")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# check COMPILER ITS_NAME: from the sources in $work/COMPILER/my sources
check() (
    export OMPI_CC=$1
    cd "$work/$1"
    prefix="$PWD/my prefix"
    make=(make -s -C "my sources" "PREFIX=$prefix")
    "${make[@]}" -j"$(getconf _NPROCESSORS_ONLN)" install "DESTDIR=$PWD/my stage" >/dev/null
    [ ! -e "$prefix" ]
    "${make[@]}" install
    diff -r "my stage$prefix" "$prefix"
    "${make[@]}" uninstall "DESTDIR=$PWD/my stage"
    [ -z "$(find "my stage" ! -type d -o -name ctrlES)" ]
    rm -r -f "my sources" "my stage"

    mkdir empty
    cd empty
    SLURM_JOB_ID=1 CTRLES_LAUNCHER="env" "$prefix/share/ctrlES/slurm/run.sh" --version | tee ../version
    grep -q "^ctrlES .* built with .*$2" ../version
    PATH=$prefix/bin:$PATH
    mpirun -np 4 ctrlES ${job[@]+"${job[@]}"}
    ls runs/*/{model.h5,run.h5,eval.h5,summary.md,report.html}
    "$python" - runs/*/ ${#job[@]} <<'END'
import pathlib, sys, h5py
run = pathlib.Path(sys.argv[1])
scores = h5py.File(run / "eval.h5")[f"main/{run.name}"]
rate = scores["caught"][:].sum() / scores["chances"][:].sum()
print(f"catch rate {rate:.3f}")
assert rate >= (0.95 if sys.argv[2] == "0" else 0)
END
)

rm -f build/ctrlES-*.tar.gz
make -s dist
mkdir -p "$work/gcc/my sources"
tar -xzf build/ctrlES-*.tar.gz -C "$work/gcc/my sources" --strip-components 1
check gcc GCC
git clone -q "file://$PWD" "$work/clang/my sources"
check clang Clang
echo "Both installations work."
