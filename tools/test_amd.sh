#!/bin/sh
# Compiles the kernels of the conformance suite and of the Python tests of operations for AMD's GPUs, with RADV's null
# device. No kernel runs, so the tests' own verdicts mean nothing: tests/amd/amd_vulkan.cpp says what counts instead.
# Usage: test_amd.sh BUILD_FOLDER
#   JOBS       how many programs run at once
#   FAMILIES   RADV's names of the GPUs; by default one of GCN 5, RDNA 2 and RDNA 3
#   SUITES     "conformance", "python", or both, which is the default
set -eu

source_folder=$(realpath "$(dirname "$0")/..")
build=$(realpath "$1")
jobs=${JOBS:-$(nproc)}
python_tests="associative composed dtype_table field_arithmetic field_tensors kernel_examples kernel_values kernels mle
  numpy_functions oracle_* partition random_kernels"
# Each suite has well over this many. Fewer mean that the tests no longer reach the compiler.
least_kernels=1000

# The validation layer checks each module against the GPU's features and limits, and ACO checks its own passes.
export TENURE_VULKAN_VALIDATE=1 ACO_DEBUG=validateir,validatera MESA_SHADER_CACHE_DISABLE=true
export LD_LIBRARY_PATH="$build/amd_vulkan${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export TENURE_TEST_DEVICES=vulkan TENURE_REQUIRE_DEVICES=vulkan TENURE_PJRT_PLUGIN=""
unset TENURE_TEST_SAMPLE TENURE_TEST_PART

# What the arithmetic trial would find. RADV divides by a reciprocal, and splits a fused multiply-add of float32 before
# RDNA 2.
limits_of() {
  case $1 in
    navi[23]* | vangogh | rembrandt | gfx1[12]*) echo exact_division=0 ;;
    *) echo exact_division=0,fused_multiply_add=0 ;;
  esac
}

# These two end with 1 if tests failed, and with more if the process did not get to its end.
run_conformance() {
  "$build/bin/conformance_tests" --gtest_filter='*/vulkan*'
}

run_python() {
  for name in $python_tests; do
    # shellcheck disable=SC2086 # A name may be a pattern.
    set -- "$@" "$source_folder"/tests/python/test_$name.py
  done
  TENURE_TEST_EFFORT=${TENURE_TEST_EFFORT:-0.1} PYTHONPATH="$build/python:$source_folder/tests/amd" \
    "$build/venv/bin/python" -m pytest -q --tb=line -p compile_only -p no:cacheprovider -k vulkan "$@"
}

check() {
  family=$1
  suite=$2
  folder=$build/amd/$family-$suite
  rm -rf "$folder"
  mkdir -p "$folder/modules"
  cd "$folder"
  export RADV_FORCE_FAMILY="$family" TENURE_TEST_MODULES="$folder/modules" TENURE_CACHE_DIR="$folder/cache"
  TENURE_VULKAN_LIMITS=$(limits_of "$family")
  export TENURE_VULKAN_LIMITS
  status=0
  "run_$suite" >"$folder/log" 2>&1 || status=$?
  compiled=$(find "$folder/modules" -name '*.spv' | wc -l)
  {
    [ "$status" -le 1 ] || echo "the tests ended early, with status $status"
    [ "$compiled" -ge $least_kernels ] || echo "fewer than $least_kernels kernels were compiled"
    find "$folder/modules" -name '*.unfinished' -printf 'not compiled: %p\n'
    # ACO goes on after some errors, and Tenure may refuse a kernel itself.
    grep -aE 'ACO ERROR|Vulkan validation|internal error|vulkan: ' "$folder/log" || true
  } >"$folder/problems"
  echo "$family, $suite: $compiled kernels compiled"
  [ -s "$folder/problems" ] || return 0
  head -n 10 "$folder/problems"
  echo "FAILED: see $folder/log"
  return 1
}

# The script calls itself for each family and suite, so that they run side by side.
if [ $# -eq 3 ]; then
  check "$2" "$3"
  exit
fi

if [ ! -e "$build/amd_vulkan/libvulkan.so.1" ]; then
  echo "$0: the tests are not built in $build" >&2
  exit 1
fi
# Mesa 22 knows RDNA 3 by another name.
rdna3=$(grep -qs NAVI31 /usr/lib/*/libvulkan_radeon.so && echo navi31 || echo gfx1100)
for suite in ${SUITES:-python conformance}; do
  for family in ${FAMILIES:-vega20 navi21 $rdna3}; do
    echo "$family $suite"
  done
done | xargs -P "$jobs" -L 1 "$0" "$build"
