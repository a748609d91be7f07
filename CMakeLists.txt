cmake_minimum_required(VERSION 3.22)
project(tenure VERSION 0.1.0 LANGUAGES CXX)

include(CMakeDependentOption)
option(TENURE_BUILD_CLI "Build the tenure command" ${PROJECT_IS_TOP_LEVEL})
option(TENURE_BUILD_NUSHELL "Build the Nushell plugin" ${PROJECT_IS_TOP_LEVEL})
# Some of them call what a shared library hides.
cmake_dependent_option(TENURE_BUILD_TESTS "Build the tests and the examples" ${PROJECT_IS_TOP_LEVEL}
  "NOT BUILD_SHARED_LIBS" OFF)
option(TENURE_BUILD_PYTHON "Build the Python package; it needs nanobind" OFF)
option(TENURE_BUNDLE_LLVM "Link a private LLVM and compressors for the wheel; it needs their static libraries" OFF)
option(TENURE_BUILD_FUZZERS "Build the libFuzzer targets; it needs clang" OFF)
option(TENURE_SANITIZE "Build everything under ASan and UBSan" ${TENURE_BUILD_FUZZERS})
option(TENURE_SANITIZE_THREADS "Build everything under ThreadSanitizer" OFF)
option(TENURE_UNITY_BUILD "Compile each folder as one unit, which takes a third of the time" ON)
option(TENURE_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  # The hot loops are generated at run time; -O3 only lengthens the build.
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Release flags" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/compiling.cmake)

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
include(cmake/libdeflate.cmake)
find_path(TENURE_DEFLATE_INCLUDE_DIR libdeflate.h REQUIRED)
# These are used as headers alone, so that programs link to none of their libraries.
find_path(TENURE_FMT_INCLUDE_DIR fmt/core.h REQUIRED)
find_path(TENURE_JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED)
find_path(TENURE_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(TENURE_VULKAN_INCLUDE_DIR vulkan/vulkan_core.h REQUIRED)
find_path(TENURE_SPIRV_INCLUDE_DIR spirv/unified1/spirv.hpp REQUIRED)

file(GLOB_RECURSE tenure_sources CONFIGURE_DEPENDS src/*.cpp)
add_library(tenure ${tenure_sources})
add_library(tenure::tenure ALIAS tenure)
# Only what the public headers declare is exported.
set_target_properties(tenure PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(BUILD_SHARED_LIBS)
  # It leaves threads and exit handlers behind, and so is never unloaded.
  target_link_options(tenure PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map LINKER:-z,nodelete)
endif()
target_compile_features(tenure PUBLIC cxx_std_20)
target_compile_options(tenure PRIVATE -fno-semantic-interposition)
target_include_directories(tenure
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE src)
target_include_directories(tenure SYSTEM PRIVATE
  ${TENURE_FMT_INCLUDE_DIR} ${TENURE_JSON_INCLUDE_DIR} ${TENURE_XXHASH_INCLUDE_DIR}
  ${TENURE_VULKAN_INCLUDE_DIR} ${TENURE_SPIRV_INCLUDE_DIR} ${TENURE_DEFLATE_INCLUDE_DIR})
target_link_libraries(tenure PRIVATE Threads::Threads ZLIB::ZLIB tenure::libdeflate ${CMAKE_DL_LIBS})
set_source_files_properties(src/base/version.cpp PROPERTIES COMPILE_DEFINITIONS TENURE_VERSION="${PROJECT_VERSION}")
# It alone compiles fmt, in whose version 9 g++ 14 sees an overrun that cannot happen.
set_source_files_properties(src/base/format.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON
  COMPILE_OPTIONS "-Wno-array-bounds;$<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overflow>")
# The interpreter's loops must be vectorised, and must round as generated kernels do.
set_source_files_properties(src/compiler/interpreter/loops.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON
  COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>;-ffp-contract=off;-fno-math-errno;-fno-trapping-math;-fno-strict-aliasing")
tenure_set_warnings(tenure)
tenure_unite_folders(tenure)
if(TENURE_UNITY_BUILD)
  target_precompile_headers(tenure PRIVATE cmake/common_headers.hpp)
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
if(BUILD_SHARED_LIBS)
  set(CMAKE_INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
endif()
set(tenure_package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tenure)
write_basic_package_version_file(tenure-config-version.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS tenure EXPORT tenure-targets)
install(DIRECTORY include/tenure DESTINATION include)
install(EXPORT tenure-targets NAMESPACE tenure:: DESTINATION ${tenure_package_dir})
install(FILES cmake/tenure-config.cmake cmake/libdeflate.cmake ${PROJECT_BINARY_DIR}/tenure-config-version.cmake
  DESTINATION ${tenure_package_dir})

if(TENURE_BUNDLE_LLVM)
  include(cmake/bundled_llvm.cmake)
  include(cmake/bundled_codecs.cmake)
endif()

if(TENURE_BUILD_CLI)
  add_subdirectory(cli)
endif()

if(TENURE_BUILD_NUSHELL)
  add_subdirectory(nushell)
endif()

if(TENURE_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(TENURE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
