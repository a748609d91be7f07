# How the project's own targets are compiled.

# Where the processor has a fused multiply-add, as every Arm has, compilers use it for `a * b + c` unasked. Numbers that
# the host computes must round as those of kernels do.
add_compile_options(-ffp-contract=off)

if(TENURE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=address,undefined)
endif()
if(TENURE_SANITIZE_THREADS)
  add_compile_options(-fsanitize=thread -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=thread)
endif()
if(TENURE_SANITIZE OR TENURE_SANITIZE_THREADS)
  add_compile_definitions(TENURE_SANITIZED)
endif()
if(TENURE_BUILD_FUZZERS)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

function(tenure_set_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic $<$<BOOL:${TENURE_WERROR}>:-Werror>)
endfunction()

# Most of a file's compile goes to the headers that it shares with its neighbours. So names that are local to a file
# must differ within its folder.
function(tenure_unite_folders target)
  if(NOT TENURE_UNITY_BUILD)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # g++ takes a file that is included for a header, whose classes should have no members of local types.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    # Two folders may have one name.
    cmake_path(GET folder PARENT_PATH parent)
    cmake_path(GET parent FILENAME parent)
    string(MAKE_C_IDENTIFIER "${parent}_${name}" name)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${name})
  endforeach()
endfunction()
