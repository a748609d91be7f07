#!/bin/sh
# Cross-compiles the conformance suite for 64-bit Arm, and runs it on `cpu` under qemu-user.
# Usage: test_arm.sh BUILD_FOLDER [GOOGLETEST_FILTER]
#   JOBS        how many programs run at once
#   LLVM        the major version of LLVM that compiles the kernels; 19 by default
#   PROCESSOR   neoverse-n1, the default, or neoverse-v1, which has SVE
#   PAGE_BYTES  the size of a page; 65536 by default, since the other tests have 4096
set -eu

source_folder=$(realpath "$(dirname "$0")/..")
build=$(realpath -m "$1")
jobs=${JOBS:-$(nproc)}
llvm=${LLVM:-19}
shards=7

features="fp asimd aes pmull sha1 sha2 crc32 atomics fphp asimdhp"
case ${PROCESSOR:-neoverse-n1} in
  neoverse-n1) model=neoverse-n1 part=0xd0c ;;
  neoverse-v1) model=max,sve-max-vq=2,sme=off,pauth=off part=0xd40 features="$features sve" ;;
  *)
    echo "$0: unknown processor '$PROCESSOR'" >&2
    exit 2
    ;;
esac

missing=""
command -v cmake >/dev/null || missing="$missing cmake"
command -v ninja >/dev/null || missing="$missing ninja-build"
command -v aarch64-linux-gnu-g++ >/dev/null || missing="$missing g++-aarch64-linux-gnu"
command -v qemu-aarch64 >/dev/null || missing="$missing qemu-user"
if [ -n "$missing" ]; then
  echo "Installing:$missing"
  sudo=$([ "$(id -u)" -eq 0 ] || echo sudo)
  $sudo apt-get update -qq
  # shellcheck disable=SC2086 # The list is meant to split.
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
fi

# The tests run in a root of their own, which has one version of LLVM.
root=$build/llvm-$llvm
"$source_folder/tools/unpack_arm_packages.sh" "$root" "libllvm$llvm"
"$source_folder/tools/unpack_arm_packages.sh" "$build/sysroot" libc6-dev zlib1g-dev libdeflate-dev libgtest-dev \
  libfmt-dev libxxhash-dev nlohmann-json3-dev libvulkan-dev spirv-headers

CMAKE_GENERATOR=Ninja cmake -S "$source_folder" -B "$build" --log-level=WARNING \
  --toolchain "$source_folder/cmake/aarch64.cmake" -DCMAKE_SYSROOT="$build/sysroot" \
  -DTENURE_BUILD_CLI=OFF -DTENURE_BUILD_NUSHELL=OFF -DTENURE_WERROR=ON
cmake --build "$build" --parallel "$jobs" --target conformance_tests

# LLVM learns the processor from this file. qemu would show it the host's, and it would compile for no real one.
mkdir -p "$root/proc"
printf 'processor\t: 0\nFeatures\t: %s\nCPU implementer\t: 0x41\nCPU part\t: %s\n' "$features" "$part" \
  >"$root/proc/cpuinfo"

# Variables and not options, so that they reach the processes that tests start.
export QEMU_LD_PREFIX="$root" QEMU_CPU="$model" QEMU_PAGESIZE="${PAGE_BYTES:-65536}"
export TENURE_CACHE_DIR="$build/test-cache" TENURE_TEST_DEVICES=cpu
export GTEST_TOTAL_SHARDS=$shards

logs=$build/logs
rm -rf "$logs"
mkdir -p "$logs"
status=0

# Takes a name for the logs, and a filter.
run_shards() {
  # shellcheck disable=SC2016 # The inner shell expands them.
  seq 0 $((shards - 1)) | GTEST_FILTER=$2 xargs -P "$jobs" -I{} \
    sh -c 'GTEST_SHARD_INDEX={} qemu-aarch64 "$1" >"$2-{}.log" 2>&1' sh "$build/bin/conformance_tests" "$logs/$1" ||
    status=1
}

run_shards plain "${2:-*}"
if [ $# -eq 1 ]; then
  # The tables of edge values are small work, and would otherwise never meet LLVM's code for Arm.
  export TENURE_INTERPRET=0
  run_shards compiled 'EveryDType.*:Elementwise.*:WeakScalars.*:EveryReducedDType.*:Reduction.*:Fields.*'
fi

# The cases of the other devices are skipped too, and are not listed.
grep -hE '^\[ +(FAILED|SKIPPED) +\] .* ms\)$' "$logs"/*.log | grep -vE '/(cuda|vulkan|pjrt)' || true
passed=$(cat "$logs"/*.log | grep -c '^\[ *OK \]' || true)
echo "$passed tests passed on Arm; the logs are in $logs"
if [ "$status" -ne 0 ] || [ "$passed" -eq 0 ]; then
  grep -L '^\[  PASSED  \]' "$logs"/*.log | xargs -r tail -v -n 5
  echo "FAILED" >&2
  exit 1
fi
