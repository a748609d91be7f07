#!/bin/sh
# Installs the Debian or Ubuntu packages that are missing, and says which.
# Usage: install_packages.sh [python] [vulkan] [formats] [strace] [eigen] [shells] [clang] [lint] [wheel] [debootstrap].
# What the build needs is always included.
set -eu

# Each word is one need: packages that would meet it, the best first, split by '|'.
missing=""

need() { missing="$missing $1"; }
has_command() { command -v "$1" >/dev/null 2>&1; }
has_header() { [ -e "/usr/include/$1" ] || [ -e "/usr/local/include/$1" ]; }
has_library() { PATH="$PATH:/sbin:/usr/sbin" ldconfig -p | grep -Eq "$1"; }

has_command g++ || need g++
has_command cmake || need cmake
has_command ninja || need ninja-build
has_header fmt/core.h || need libfmt-dev
has_header xxhash.h || need libxxhash-dev
has_header zlib.h || need zlib1g-dev
has_header libdeflate.h || need libdeflate-dev
has_header CLI/CLI.hpp || need libcli11-dev
has_header nlohmann/json.hpp || need nlohmann-json3-dev
has_header vulkan/vulkan_core.h || need libvulkan-dev
has_header spirv/unified1/spirv.hpp || need spirv-headers
has_header gtest/gtest.h || need libgtest-dev
# The CPU back end takes any LLVM from 15 on.
has_library 'libLLVM(-|\.so\.)(1[5-9]|[2-9][0-9])' ||
  need 'libllvm19|libllvm18|libllvm20|libllvm21|libllvm22|libllvm23|libllvm17t64|libllvm17|libllvm16|libllvm15'

for group in "$@"; do
  case $group in
    python)
      python3 -c 'import ensurepip' 2>/dev/null || need python3-venv
      [ -e "$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>/dev/null)/Python.h" ] ||
        need python3-dev
      ;;
    vulkan)
      # A software device to test on, and what checks its use.
      ls /usr/share/vulkan/icd.d/lvp_icd* >/dev/null 2>&1 || need mesa-vulkan-drivers
      [ -e /usr/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json ] || need vulkan-validationlayers
      has_command spirv-val || need spirv-tools
      ;;
    formats)
      # They are loaded at their first use. The tests also read with the libhdf5 in h5py's wheel.
      has_library libzstd.so.1 || need libzstd1
      has_library liblz4.so.1 || need liblz4-1
      has_library libblosc.so.1 || need libblosc1
      has_library 'libhdf5(_serial)?\.so' || need 'libhdf5-310|libhdf5-103-1t64|libhdf5-103-1|libhdf5-103'
      ;;
    wheel)
      # Their static libraries.
      has_header blosc.h || need libblosc-dev
      has_header lz4.h || need liblz4-dev
      has_header snappy-c.h || need libsnappy-dev
      ;;
    strace)
      # It fails each system call of a save in turn.
      has_command strace || need strace
      ;;
    eigen)
      # An example shares memory with it.
      has_header eigen3/Eigen/Core || need libeigen3-dev
      ;;
    shells)
      # Their completions are tested where they are present.
      has_command zsh || need zsh
      has_command fish || need fish
      ;;
    clang)
      has_command clang++ || need clang
      ls "$(clang++ -print-resource-dir 2>/dev/null)"/lib/*/libclang_rt.asan* >/dev/null 2>&1 || need libclang-rt-dev
      ;;
    lint)
      # Versions of clang-format disagree, so one is preferred.
      has_command clang-format-14 || has_command clang-format || need 'clang-format-14|clang-format'
      # From 22 on it passes over the system's headers, and takes a quarter of the time.
      has_command clang-tidy-22 || need 'clang-tidy-22|clang-tidy'
      ;;
    debootstrap)
      # It makes the bare Debian in which the wheel is tested.
      has_command debootstrap || [ -x /usr/sbin/debootstrap ] || need debootstrap
      [ -e /usr/share/keyrings/debian-archive-keyring.gpg ] || need debian-archive-keyring
      ;;
    *)
      echo "$0: unknown group '$group'" >&2
      exit 2
      ;;
  esac
done

[ -n "$missing" ] || exit 0

if ! has_command apt-get; then
  echo "This system has no apt-get. If the build fails, install its equivalents of:$missing" >&2
  exit 0
fi

sudo=""
if [ "$(id -u)" -ne 0 ]; then
  if ! has_command sudo; then
    echo "These packages are missing; install them as root:$missing" >&2
    exit 1
  fi
  sudo=sudo
fi

first_available() {
  for package in $(echo "$1" | tr '|' ' '); do
    if LC_ALL=C apt-cache policy "$package" | grep -q 'Candidate: [0-9]'; then
      echo "$package"
      return
    fi
  done
  echo "This distribution has none of: $1" >&2
  return 1
}

echo "Some packages are missing; updating the package lists"
$sudo apt-get update -qq
packages=""
for choices in $missing; do
  packages="$packages $(first_available "$choices")"
done
echo "Installing:$packages"
# shellcheck disable=SC2086 # The list is meant to split.
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages
