#!/bin/bash
# As near to a Mac as Debian gets: `make setup install` and `make dist` with clang, BusyBox and bsdtar in place of GNU's
# tools, and a stand-in for Homebrew, whose kegs are cut from a conda environment. Needs busybox and libarchive-tools.
#
#   [CFLAGS=...] [MAKE=an-old-make] homebrew.sh ENVIRONMENT_FOLDER      one made from slurm/environment.yml
set -euo pipefail
conda=$(cd "${1:?name the folder of the environment}" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
brew=$work/homebrew
git clone -q "file://$PWD" "$work/my clone"

mkdir -p "$work/bin" "$brew/"{bin,lib/pkgconfig}
busybox --install -s "$work/bin"
ln -sf "$(command -v "${MAKE:-make}")" "$work/bin/make"
ln -sf "$(command -v bsdtar)" "$work/bin/tar"
ln -sf /usr/bin/{clang,ld,git,install} "$work/bin" # Debian's BusyBox has no install

cat >"$brew/bin/brew" <<'END'
#!/bin/sh -e
brew=${0%/bin/brew}
[ "$1" = install ] || exec echo "$brew"
echo brew "$@"
shift
for formula; do
    keg=$brew/opt/$formula found=$brew/lib/pkgconfig library=${formula#lib}
    mkdir -p "$keg/lib/pkgconfig"
    case $formula in
    open-mpi) printf '#!/bin/sh\nOMPI_CC=clang exec %s/bin/mpicc "$@"\n' "$CONDA" >"$brew/bin/mpicc" && continue ;;
    pkgconf) printf '#!/bin/sh\nPKG_CONFIG_LIBDIR=%s exec /usr/bin/pkg-config "$@"\n' "$found" \
        >"$brew/bin/pkg-config" && continue ;;
    giflib) library=gif found= ;;
    zlib) library=z found=$keg/lib/pkgconfig ;;
    openblas) found=$keg/lib/pkgconfig ;;
    esac
    tests/checks/keg.sh "$CONDA" "$keg" "$library"
    [ -z "$found" ] || printf 'Name: x\nDescription:\nVersion: 1\nCflags: -I%s\nLibs: -L%s -l%s\n' \
        "$keg/include" "$keg/lib" "$library" >"$found/$formula.pc"
done
chmod +x "$brew"/bin/*
END
chmod +x "$brew/bin/brew"

cd "$work/my clone"
mac=(env -i "PATH=$brew/bin:$work/bin" "HOME=$work" "CONDA=$conda" "CFLAGS=${CFLAGS:--O2} -Werror")
"${mac[@]}" make --version | sed 1q
# shellcheck disable=SC2088 # as zsh passes it
"${mac[@]}" make -j2 setup install dist PREFIX="~/local" | grep -v '^building'
"${mac[@]}" sh -c 'tar -tf build/ctrlES-*.tar.gz' | grep '/Makefile$'
"${mac[@]}" make -q build/release/ctrlES
"${mac[@]}" "$work/local/bin/ctrlES" --version
ldd "$work/local/bin/ctrlES" >libraries
for keg in openblas hdf5 jansson libzip giflib; do
    grep -F -m 1 "=> $brew/opt/$keg/lib/" libraries
done
"${mac[@]}" make -s uninstall PREFIX="$work/local"
[ -z "$(find "$work/local" ! -type d)" ]
echo "The build works with these tools, and finds the kegs."
