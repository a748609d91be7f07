# Links the static libraries of zstd, LZ4 and Blosc into the shared library that the wheel carries. Like the bundled LLVM,
# it exports only the functions that Tenure calls.

set(codec_archives)
foreach(name libblosc.a libsnappy.a liblz4.a libzstd.a libz.a)
  find_library(archive ${name} NO_CACHE REQUIRED)
  list(APPEND codec_archives ${archive})
  unset(archive)
endforeach()

set(codec_source ${PROJECT_SOURCE_DIR}/src/io/chunks/compressors.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${codec_source})
file(READ ${codec_source} codec_functions)
string(REGEX MATCHALL "\"(ZSTD|LZ4|blosc)_[A-Za-z_]+\"" codec_functions "${codec_functions}")
list(JOIN codec_functions "; " exported)
list(JOIN codec_functions " " wanted)
set(codec_script ${PROJECT_BINARY_DIR}/bundled_codecs.ld)

# Debian compiles its static Blosc for programs: the functions are hidden, and `stderr` must be in the same file as they
# are. So a copy of it has other names for both, which are defined here.
list(FILTER codec_functions INCLUDE REGEX blosc_)
string(REPLACE "\"" "" codec_functions "${codec_functions}")
set(renamings --redefine-sym stderr=own_stderr)
set(glue "#include <cstdio>\nstd::FILE* own_stderr = stderr;\n")
foreach(name ${codec_functions})
  list(APPEND renamings --redefine-sym ${name}=hidden_${name})
  string(APPEND glue "asm(\".text; .globl ${name}; .type ${name}, @function; ${name}: jmp hidden_${name}\");\n")
endforeach()
list(POP_FRONT codec_archives blosc_archive)
list(PREPEND codec_archives ${PROJECT_BINARY_DIR}/libblosc_renamed.a)
execute_process(COMMAND ${CMAKE_OBJCOPY} ${renamings} ${blosc_archive} ${PROJECT_BINARY_DIR}/libblosc_renamed.a
  COMMAND_ERROR_IS_FATAL ANY)
set(codec_glue ${PROJECT_BINARY_DIR}/bundled_codecs_glue.cpp)
file(CONFIGURE OUTPUT ${codec_glue} CONTENT "${glue}" @ONLY)
file(CONFIGURE OUTPUT ${codec_script} CONTENT "EXTERN(${wanted})\nVERSION { { global: ${exported}; local: *; }; }\n")

add_library(tenure_codecs MODULE ${codec_script} ${codec_glue})
set_target_properties(tenure_codecs PROPERTIES
  OUTPUT_NAME tenure-codecs LINKER_LANGUAGE CXX LINK_DEPENDS ${codec_script})
target_link_libraries(tenure_codecs PRIVATE ${codec_script} ${codec_archives} Threads::Threads)
target_link_options(tenure_codecs PRIVATE -static-libstdc++ LINKER:-Bsymbolic,--gc-sections,--no-undefined,--strip-all)
install(TARGETS tenure_codecs LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
