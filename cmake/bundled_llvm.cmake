# Links LLVM's static libraries, for the host's target alone, into the shared library that the wheel carries. It exports
# only the functions that Tenure calls and binds all else within itself, so other LLVMs in the process never meet it.

find_program(TENURE_LLVM_CONFIG llvm-config REQUIRED)
function(ask_llvm_config result)
  execute_process(COMMAND ${TENURE_LLVM_CONFIG} ${ARGN}
    OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE " " ";" answer "${answer}")
  set(${result} ${answer} PARENT_SCOPE)
endfunction()
ask_llvm_config(llvm_version --version)
ask_llvm_config(llvm_archive_names --link-static --libnames irreader nativecodegen orcjit passes)
if(llvm_version VERSION_LESS 18)
  message(FATAL_ERROR "LLVM ${llvm_version} is too old: before 18, jit.cpp calls more than llvm_api.hpp names")
endif()
set(llvm_archives)
foreach(name ${llvm_archive_names} libz.a libzstd.a)
  find_library(archive ${name} NO_CACHE REQUIRED)
  list(APPEND llvm_archives ${archive})
  unset(archive)
endforeach()

set(llvm_header ${PROJECT_SOURCE_DIR}/src/backends/cpu/llvm_api.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${llvm_header})
file(READ ${llvm_header} llvm_functions)
string(REGEX MATCHALL "\"LLVM[A-Za-z0-9]+\"" llvm_functions "${llvm_functions}")
list(JOIN llvm_functions "; " exported)
list(JOIN llvm_functions " " wanted)
# EXTERN draws a function from the archives, and passes over those that this version or this target lacks.
set(llvm_script ${PROJECT_BINARY_DIR}/bundled_llvm.ld)
file(CONFIGURE OUTPUT ${llvm_script} CONTENT "EXTERN(${wanted})\nVERSION { { global: ${exported}; local: *; }; }\n")

# The name holds the version, and so the kernel cache's key does.
add_library(tenure_llvm MODULE ${llvm_script})
set_target_properties(tenure_llvm PROPERTIES
  OUTPUT_NAME LLVM-tenure-${llvm_version} LINKER_LANGUAGE CXX LINK_DEPENDS ${llvm_script})
target_link_libraries(tenure_llvm PRIVATE ${llvm_script} ${llvm_archives} Threads::Threads rt ${CMAKE_DL_LIBS})
target_link_options(tenure_llvm PRIVATE -static-libstdc++ LINKER:-Bsymbolic,--gc-sections,--no-undefined,--strip-all)
install(TARGETS tenure_llvm LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})

set_property(SOURCE src/backends/cpu/llvm_api.cpp APPEND PROPERTY
  COMPILE_DEFINITIONS TENURE_BUNDLED_LLVM="libLLVM-tenure-${llvm_version}.so")
set_source_files_properties(src/backends/cpu/llvm_api.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
