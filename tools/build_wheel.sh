#!/bin/sh
# Builds the wheels that need nothing but Python, into FOLDER/dist. A second run only compiles what has changed.
# Usage: [JOBS=n] [PYTHONS="3.10 3.11 3.12"] build_wheel.sh FOLDER
set -eu

fail() {
  echo "$0: $1" >&2
  exit 2
}
[ $# -eq 1 ] || fail "give the folder to build in"
[ "$(uname -m)" = x86_64 ] || fail "the wheel is for x86-64; on this machine use 'pip install .'"
command -v dpkg >/dev/null || fail "this needs Debian or Ubuntu, for their static libdeflate and Blosc"
command -v micromamba >/dev/null || fail "this needs micromamba, to get a compiler and LLVM from conda-forge"

root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$1"
work=$(cd "$1" && pwd)
recipe=$root/tools/wheel
toolchain=$work/toolchain
prefix=$work/prefix
# conda-forge has no static builds of most of these. The system's need only malloc and the like from the C library.
system_libraries="libblosc libdeflate liblz4 libsnappy"
# nanobind links to the stable ABI from 3.12 on, so that wheel serves all later versions.
pythons=${PYTHONS:-3.10 3.11 3.12}
export TENURE_WHEEL_TOOLCHAIN="$toolchain" CMAKE_TOOLCHAIN_FILE="$recipe/toolchain.cmake" CMAKE_GENERATOR=Ninja
export CMAKE_BUILD_PARALLEL_LEVEL="${JOBS:-$(nproc)}"
unset CXXFLAGS LDFLAGS LIBRARY_PATH CPATH CPLUS_INCLUDE_PATH PYTHONPATH

create_environment() { micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@"; }

# Those of the packages that conda-packages.txt lists after the word "licences", of libstdc++ and of the system's.
collect_licences() {
  licences=$toolchain/licenses
  mkdir -p "$licences/libstdc++"
  sed -n '/licences/,$s/=/ /p' "$recipe/conda-packages.txt" | while read -r name release; do
    package=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$toolchain/conda-meta/$name-$release"-*.json)
    cp -R "$package/info/licenses" "$licences/$name"
  done
  cp "$toolchain/share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION" /usr/share/common-licenses/GPL-3 "$licences/libstdc++"
  for name in $system_libraries; do
    mkdir -p "$licences/$name"
    cp "/usr/share/doc/$name-dev/copyright" "$licences/$name"
  done
}

install_toolchain() {
  cmp -s "$recipe/conda-packages.txt" "$toolchain/installed.txt" && [ -e "$toolchain/lib/libblosc.a" ] && return
  echo "Installing the compiler and LLVM into $toolchain"
  rm -rf "$toolchain" "$prefix" "$work"/objects-*
  create_environment "$toolchain" --file "$recipe/conda-packages.txt"
  for name in $system_libraries; do cp "$(g++ -print-file-name="$name.a")" "$toolchain/lib"; done
  cp /usr/include/libdeflate.h "$toolchain/include"
  collect_licences
  cp "$recipe/conda-packages.txt" "$toolchain/installed.txt"
}

install_python() {
  environment=$work/python-$1
  cmp -s "$recipe/requirements.txt" "$environment/installed.txt" && return
  echo "Installing Python $1 into $environment"
  rm -rf "$environment"
  create_environment "$environment" "python=$1" pip
  "$environment/bin/python" -m pip install --quiet --root-user-action ignore -r "$recipe/requirements.txt"
  cp "$recipe/requirements.txt" "$environment/installed.txt"
}

# The library, the command and LLVM are the same in all wheels.
build_common_part() {
  cmake -S "$root" -B "$work/objects-common" --log-level=WARNING -DCMAKE_INSTALL_PREFIX="$prefix" \
    -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_INSTALL_MESSAGE=NEVER \
    -DTENURE_BUNDLE_LLVM=ON -DTENURE_BUILD_NUSHELL=OFF -DTENURE_BUILD_TESTS=OFF
  cmake --build "$work/objects-common" --target install
}

build_wheel() (
  PATH=$work/python-$1/bin:$PATH
  rm -rf "$work/unrepaired"
  python -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir "$work/unrepaired" \
    -C cmake.source-dir=tools/wheel -C build-dir="$work/objects-$1" -C cmake.define.TENURE_PREFIX="$prefix" \
    -C wheel.py-api=cp312 "$root"
  auditwheel repair --plat manylinux_2_17_x86_64 --wheel-dir "$work/dist" "$work"/unrepaired/*.whl
)

"$root/tools/install_packages.sh" wheel
install_toolchain
build_common_part
rm -rf "$work/dist"
for version in $pythons; do
  echo "Building the wheel for Python $version"
  install_python "$version"
  build_wheel "$version"
done
ls -l "$work/dist"
