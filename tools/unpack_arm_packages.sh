#!/bin/sh
# Unpacks the distribution's arm64 packages, and all that they depend on, into a folder. apt runs with a state of its
# own, so the system's packages and architectures stay as they are, and root is not needed.
# Usage: unpack_arm_packages.sh FOLDER PACKAGE...
set -eu

root=$(realpath -m "$1")
shift
# It is written last, so a folder that has it is complete.
[ "$(cat "$root/packages" 2>/dev/null)" != "$*" ] || exit 0

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state/lists/partial" "$state/archives/partial"
touch "$state/status"

arm_apt() {
  apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
    -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state" "$@"
}

echo "Unpacking for arm64 into $root: $*"
arm_apt update
arm_apt install --download-only --no-install-recommends "$@"
mkdir -p "$root"
for package in "$state"/archives/*.deb; do
  dpkg-deb --extract "$package" "$root"
done

# An absolute link would lead to the host's files.
find "$root" -type l -lname '/*' | while read -r link; do
  ln -sfnr "$root$(readlink "$link")" "$link"
done
echo "$*" >"$root/packages"
