find_library(TENURE_VULKAN_LOADER NAMES libvulkan.so.1 vulkan)

# test_nu_devices.py and test_lesser_gpus.py put its folder on the library path.
add_library(disguised_vulkan MODULE disguised_vulkan.cpp)
set_target_properties(disguised_vulkan PROPERTIES
  OUTPUT_NAME vulkan SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/disguised_vulkan)
target_compile_definitions(disguised_vulkan PRIVATE REAL_LOADER="${TENURE_VULKAN_LOADER}")
target_include_directories(disguised_vulkan SYSTEM PRIVATE ${TENURE_VULKAN_INCLUDE_DIR})
target_link_libraries(disguised_vulkan PRIVATE ${CMAKE_DL_LIBS})
tenure_set_warnings(disguised_vulkan)
