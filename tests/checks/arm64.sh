#!/bin/bash
# Builds the program for arm64, and runs a short whole job on four ranks under qemu. Needs Debian. Its arm64 libraries
# are unpacked under build/, with an apt state of their own, so nothing is installed.
set -euo pipefail
build=build/arm64
root=$PWD/$build-root
lib=$root/usr/lib/aarch64-linux-gnu

unpack_libraries() {
    mkdir -p "$root/apt/lists/partial" "$root/apt/cache/archives/partial"
    : >"$root/apt/status"
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures::=arm64 -o "Dir::Cache=$root/apt/cache"
        -o "Dir::State::Lists=$root/apt/lists" -o "Dir::State::status=$root/apt/status")
    "${apt[@]}" update
    "${apt[@]}" -y -d --no-install-recommends install lib{openmpi,openblas,lapacke,hdf5,gif,jansson,zip}-dev
    for package in "$root"/apt/cache/archives/{lib,zlib,linux-libc,openmpi-common}*.deb; do
        dpkg-deb -x "$package" "$root"
    done
    find "$root/usr" "$root/lib" -type l -lname '/*' | while read -r link; do
        ln -sfn "$root$(readlink "$link")" "$link"
    done
    touch "$root/unpacked"
}
[ -e "$root/unpacked" ] || unpack_libraries

make $build/ctrlES BUILD=$build MPICC="aarch64-linux-gnu-gcc --sysroot=$root" CFLAGS="-O2 -Werror" \
    CPPFLAGS="-isystem $lib/openmpi/include -idirafter $root/usr/include" \
    LDFLAGS="-Wl,-rpath-link,$lib:$root/lib/aarch64-linux-gnu:$lib/openblas-pthread" \
    BLAS_CFLAGS="-isystem $root/usr/include/aarch64-linux-gnu/openblas-pthread" \
    BLAS_LIBS="-L$lib/openblas-pthread -L$lib/openmpi/lib -L$lib -lopenblas -llapacke -lmpi" \
    HDF5_CFLAGS="-isystem $root/usr/include/hdf5/serial" HDF5_LIBS=-lhdf5_serial \
    IO_CFLAGS= IO_LIBS="-lgif -ljansson -lzip -lz"

emulated=(qemu-aarch64 -cpu neoverse-n1 -L "$root" -U OPENBLAS_CORETYPE -E OPENBLAS_NUM_THREADS=1
    -E "LD_LIBRARY_PATH=$lib/openblas-pthread" "$build/ctrlES")
job=(--generations 2 --popsize 4 --rollouts 2 --dream-steps 10 --real-eval-episodes 2 --real-steps 20 --no-eval)
launch=(mpirun --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl "self,vader" -np 4)
rm -rf $build/runs
"${launch[@]}" "${emulated[@]}" "${job[@]}" --out $build/runs/four
# The baselines alone: measuring a model's dreams takes many minutes under emulation.
"${launch[@]}" "${emulated[@]}" eval --episodes 4 --holdout-episodes 2 --no-gifs --out $build/runs/eval
"${emulated[@]}" "${job[@]}" --out $build/runs/one --quiet

"$(sh .ci/setup --python)" - $build/runs/{one,four}/run.h5 <<'END'
import sys, h5py
one, four = (h5py.File(path) for path in sys.argv[1:])
assert four["settings/isa"][()] == b"neon-dot"
assert one["controller/params_final"][:].any()
assert one["controller/params_final"][:].tobytes() == four["controller/params_final"][:].tobytes()
print("arm64: one rank and four give the same controller")
END
