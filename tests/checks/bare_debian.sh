#!/bin/bash
# The README's commands on a bare Debian, with the last commit. Needs root and debootstrap.
#
#   bare_debian.sh root|sudo [MAKE_ARGUMENT...]      by default `make setup run`, then `make setup test`
#
# It bootstraps from the Debian mirror that apt uses here, or from MIRROR.
set -euo pipefail
who=${1:?say root or sudo}
shift
system=$(mktemp -d)
trap 'rm -rf --one-file-system "$system"' EXIT
chmod 755 "$system"

# shellcheck disable=SC2016 # apt expands these itself
read -r suite mirror < <(apt-get indextargets --format '$(RELEASE) $(REPO_URI)' 'Label: Debian' | sed -n 1p)
extras=make,ca-certificates
[ "$who" = root ] || extras+=,sudo
debootstrap --variant=minbase --include=$extras "$suite" "$system" "${MIRROR:-$mirror}" >/dev/null
cp /etc/hosts "$system/etc"
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$system/usr/sbin/policy-rc.d" # start no services
git archive --prefix=ctrlES/ HEAD | tar -x -C "$system"

user=root
if [ "$who" = sudo ]; then
    user=newcomer
    chroot "$system" useradd -m $user
    chroot "$system" chown -R $user /ctrlES
    echo "$user ALL=(ALL) NOPASSWD: ALL" >"$system/etc/sudoers.d/$user"
fi
commands='make setup run && make setup test'
[ $# -eq 0 ] || commands="make $(printf '%q ' "$@")"

# The mounts end with their namespace.
# shellcheck disable=SC2016
unshare --mount sh -ec 'mount -t proc proc "$1/proc"; mount -t sysfs -o ro sys "$1/sys"
    mount -t tmpfs shm "$1/dev/shm"; mount -t devpts -o newinstance,ptmxmode=666 pts "$1/dev/pts"
    ln -sf pts/ptmx "$1/dev/ptmx"
    chroot "$1" su - "$2" -s /bin/bash -c "cd /ctrlES && $3"' sh "$system" $user "$commands"
