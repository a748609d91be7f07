# Compiles with the conda environment that TENURE_WHEEL_TOOLCHAIN names, against its old glibc and not the system's.

set(toolchain $ENV{TENURE_WHEEL_TOOLCHAIN})
set(CMAKE_CXX_COMPILER ${toolchain}/bin/x86_64-conda-linux-gnu-g++)
list(APPEND CMAKE_PREFIX_PATH ${toolchain})
set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
set(CMAKE_SKIP_RPATH ON)
set(ZLIB_LIBRARY ${toolchain}/lib/libz.a CACHE FILEPATH "")

set(CMAKE_CXX_FLAGS_INIT "-ffunction-sections -fdata-sections")
# GCC's built-in specs lack the run path that conda adds.
set(link_flags "-specs=builtin.specs -static-libstdc++ -pthread -Wl,--gc-sections,--strip-all,-z,relro")
set(CMAKE_EXE_LINKER_FLAGS_INIT ${link_flags})
set(CMAKE_MODULE_LINKER_FLAGS_INIT ${link_flags})
# An old libgcc_s lacks some arithmetic, so that is linked in. The unwinder stays shared: glibc ends threads with it.
set(CMAKE_CXX_STANDARD_LIBRARIES -lgcc)
