# The Python package. It is part of the main build, and can also be built alone against an installed Tenure, for another
# Python. Either way the folder `tenure` next to this file's build output is complete, and can be moved.
if(NOT TARGET tenure::tenure)
  cmake_minimum_required(VERSION 3.22)
  project(tenure_python LANGUAGES CXX)
  find_package(tenure REQUIRED)
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package_dir ${CMAKE_CURRENT_BINARY_DIR}/tenure)
file(GLOB_RECURSE package_files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tenure CONFIGURE_DEPENDS
  tenure/*.py tenure/*.pyi tenure/py.typed)
foreach(name ${package_files})
  add_custom_command(OUTPUT ${package_dir}/${name} DEPENDS tenure/${name}
    COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/tenure/${name} ${package_dir}/${name})
  cmake_path(GET name PARENT_PATH folder)
  install(FILES tenure/${name} DESTINATION tenure/${folder} COMPONENT wheel EXCLUDE_FROM_ALL)
endforeach()
list(TRANSFORM package_files PREPEND ${package_dir}/)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
# Only the wheel asks for the stable ABI. A build for one's own Python would only be a little slower with it.
if(SKBUILD_SABI_VERSION)
  set(stable_abi STABLE_ABI)
endif()
nanobind_add_module(_core ${stable_abi} NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN tenure ${sources})
# Its Value is the kernel language's, and not the function table's.
set_source_files_properties(src/kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package_dir})
target_link_libraries(_core PRIVATE tenure::tenure)
# Nothing but the module's entry point is exported, which also makes it load faster.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(_core PRIVATE LINKER:--version-script=${exports})
set_target_properties(_core PROPERTIES LINK_DEPENDS ${exports})
if(COMMAND tenure_set_warnings)
  tenure_set_warnings(_core)
  tenure_unite_folders(_core)
endif()
add_custom_target(tenure_python ALL DEPENDS _core ${package_files})

install(TARGETS _core LIBRARY DESTINATION tenure COMPONENT wheel EXCLUDE_FROM_ALL)
