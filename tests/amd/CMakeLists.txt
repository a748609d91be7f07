# tools/test_amd.sh puts its folder on the library path.
add_library(amd_vulkan MODULE amd_vulkan.cpp)
set_target_properties(amd_vulkan PROPERTIES
  OUTPUT_NAME vulkan SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/amd_vulkan)
target_compile_features(amd_vulkan PRIVATE cxx_std_20)
target_compile_definitions(amd_vulkan PRIVATE REAL_LOADER="${TENURE_VULKAN_LOADER}")
target_include_directories(amd_vulkan PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(amd_vulkan SYSTEM PRIVATE ${TENURE_VULKAN_INCLUDE_DIR})
target_link_libraries(amd_vulkan PRIVATE ${CMAKE_DL_LIBS})
tenure_set_warnings(amd_vulkan)
