#!/bin/bash
# Builds the program for arm64, runs a short whole job on four ranks under qemu, and compares it with this machine's.
# Needs Debian. Its arm64 libraries are unpacked under build/, with an apt state of their own, so nothing is installed.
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
launch=(mpirun --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl "self,vader" -np 4
    --mca btl_vader_single_copy_mechanism none) # qemu lacks its system call
python=$(sh .ci/setup --python)
runs=$build/runs
rm -rf $runs
mkdir $runs
search=(--generations 2 --popsize 4 --rollouts 2 --dream-steps 10 --real-eval-episodes 2 --real-steps 60)

# The built-in model only trains, since its evaluation would take far too long under emulation.
"${launch[@]}" "${emulated[@]}" "${search[@]}" --no-eval --out $runs/four
"${emulated[@]}" "${search[@]}" --no-eval --out $runs/one --quiet

PYTHONPATH=tests "$python" -c "import tiny; tiny.write_model('$runs/tiny.h5')"
whole=(--model "$runs/tiny.h5" "${search[@]}" --precision fp32)
"${launch[@]}" "${emulated[@]}" "${whole[@]}" --out $runs/arm64/whole
./ctrlES "${whole[@]}" --out $runs/here/whole >/dev/null

PYTHONPATH=tests "$python" tests/checks/arm64_results.py $runs
