#!/bin/bash
# As with a site's modules: builds with the system's compiler, no pkg-config, and every library named by flags, then
# trains on four ranks with no LD_LIBRARY_PATH. Each module is a folder of its own, cut from a conda environment.
#
#   [CFLAGS=...] modules.sh ENVIRONMENT_FOLDER      one made from slurm/environment.yml, as conda.sh does
set -euo pipefail
conda=$(cd "${1:?name the folder of the environment}" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset LD_LIBRARY_PATH

tests/checks/keg.sh "$conda" "$work/openblas" openblas
tests/checks/keg.sh "$conda" "$work/hdf5" hdf5
tests/checks/keg.sh "$conda" "$work/io" jansson zip z gif
mkdir "$work/bin"
ln -s "$(type -P false)" "$work/bin/pkg-config"

OMPI_CC=${CC:-cc} PATH=$work/bin:$PATH make -s install BUILD=build/modules PREFIX="$work/local" \
    MPICC="$conda/bin/mpicc" \
    BLAS_CFLAGS="-I$work/openblas/include" BLAS_LIBS="-L$work/openblas/lib -lopenblas" \
    HDF5_CFLAGS="-I$work/hdf5/include" HDF5_LIBS="-L$work/hdf5/lib -lhdf5" \
    IO_CFLAGS="-I$work/io/include" IO_LIBS="-L$work/io/lib -ljansson -lzip -lz -lgif" >/dev/null

cd "$work"
env -i local/bin/ctrlES --version
env -i ldd local/bin/ctrlES >libraries
for library in "$conda/lib/libmpi" "$work/"{openblas/lib/libopenblas,hdf5/lib/libhdf5,io/lib/lib{jansson,zip,gif}}; do
    grep -F "=> $library.so" libraries
done
env -i PATH=/usr/bin:/bin HOME="$work" "$conda/bin/mpirun" --allow-run-as-root --oversubscribe --mca pml ob1 \
    --mca btl self,sm -np 4 local/bin/ctrlES --generations 2 --popsize 4 --rollouts 2 --real-eval-episodes 2 --no-eval \
    --out run
local/bin/ctrlES info run >/dev/null
echo "The modules' libraries are found, at build time and at run time."
