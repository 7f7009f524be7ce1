#!/bin/bash
# As on a cluster: builds with Open MPI 5 and HDF5 2 from slurm/environment.yml, checks that the program finds those
# libraries with an empty environment, and runs the tests on them. Needs micromamba.
#
#   conda.sh ENVIRONMENT_FOLDER [PYTEST_ARGUMENT...]      makes the environment if it is not there
set -euo pipefail
prefix=${1:?name a folder for the environment}
shift
[ -d "$prefix" ] || micromamba create -y -q -p "$prefix" -f slurm/environment.yml
prefix=$(cd "$prefix" && pwd)
inside=(env -u OMPI_CC micromamba run -p "$prefix")

"${inside[@]}" make -s BUILD=build/conda install PREFIX="$PWD/build/conda/local" test-unit
version=$(env -i build/conda/local/bin/ctrlES --version)
echo "$version"
[[ $version == *"Open MPI v"[5-9]* && $version == *"HDF5 "[2-9]* ]]
[ $# -gt 0 ] || set -- tests/test_*.py
BUILD=build/conda CTRLES=build/conda/ctrlES "${inside[@]}" python -m pytest -q "$@"
