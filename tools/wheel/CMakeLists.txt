# The contents of one wheel: the Python package, built against the installed Tenure that all wheels share, with that
# Tenure's command, LLVM and compressors, and the licences of what they hold.
cmake_minimum_required(VERSION 3.22)
project(tenure_wheel LANGUAGES CXX)

set(TENURE_UNITY_BUILD ON)
include(../../cmake/compiling.cmake)
find_package(tenure REQUIRED PATHS ${TENURE_PREFIX} NO_DEFAULT_PATH)
add_subdirectory(../../python python)

file(GLOB llvm ${TENURE_PREFIX}/lib/libLLVM-tenure-*.so)
install(PROGRAMS ${llvm} ${TENURE_PREFIX}/lib/libtenure-codecs.so DESTINATION tenure COMPONENT wheel)
install(PROGRAMS ${TENURE_PREFIX}/bin/tenure DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)

set(licences ${SKBUILD_METADATA_DIR}/licenses/bundled)
install(DIRECTORY $ENV{TENURE_WHEEL_TOOLCHAIN}/licenses/ DESTINATION ${licences} COMPONENT wheel)
file(GLOB nanobind_licence ${NB_DIR}-*.dist-info/licenses/LICENSE)
install(FILES ${nanobind_licence} DESTINATION ${licences}/nanobind COMPONENT wheel)
# nanobind holds robin-map, whose licence is only in the first comment of its header.
file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h header)
string(FIND "${header}" "#ifndef" comment_length)
string(SUBSTRING "${header}" 0 ${comment_length} comment)
file(WRITE ${PROJECT_BINARY_DIR}/LICENSE "${comment}")
install(FILES ${PROJECT_BINARY_DIR}/LICENSE DESTINATION ${licences}/robin-map COMPONENT wheel)
