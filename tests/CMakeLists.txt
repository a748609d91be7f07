find_package(GTest REQUIRED)

# What both programs use.
add_library(test_support STATIC support/accuracy.cpp support/new_process.cpp support/simulated_device.cpp)
target_include_directories(test_support PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR}/src)
# References must round as the kernels do.
target_compile_options(test_support PUBLIC -O1 -ffp-contract=off)
target_link_libraries(test_support PUBLIC tenure::tenure GTest::gtest)
tenure_set_warnings(test_support)
if(CMAKE_CROSSCOMPILING_EMULATOR)
  target_compile_definitions(test_support PUBLIC TENURE_TEST_EMULATOR="${CMAKE_CROSSCOMPILING_EMULATOR}")
endif()

set(TENURE_TEST_CACHE_DIR ${PROJECT_BINARY_DIR}/test-cache CACHE PATH "Where the tests keep compiled kernels")
set(environment TENURE_CACHE_DIR=${TENURE_TEST_CACHE_DIR} GTEST_TOTAL_SHARDS=7)
if(TENURE_SANITIZE)
  target_compile_definitions(test_support PUBLIC TENURE_TEST_SANITIZED)
  # Clang 14's runtime guesses the size of a loaded library's thread-local block, and crashes when it is wrong.
  list(APPEND environment ASAN_OPTIONS=intercept_tls_get_addr=0
    LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/foreign_leaks.txt)
  # These spend their time in the drivers' compilers, or in starting threads.
  set(tables Every* Accuracy.* Huge.* Normalize.* Promotion.* Transpose.*)
  set(left_out RandomGraphs.*/pjrt*:Threads.TheirNumber*/simulated)
  foreach(table ${tables})
    string(APPEND left_out :${table}/vulkan*:${table}/pjrt*)
  endforeach()
  list(APPEND environment GTEST_FILTER=-${left_out})
endif()

# Each folder is one GoogleTest program. `internal` may include headers from src/.
foreach(suite conformance internal)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  add_executable(${suite}_tests ${sources})
  if(suite STREQUAL internal)
    target_include_directories(internal_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
  endif()
  target_link_libraries(${suite}_tests PRIVATE test_support GTest::gtest_main)
  tenure_set_warnings(${suite}_tests)
  tenure_unite_folders(${suite}_tests)
  # In shards, so that no core waits for one long program. Their count shares no factor with the step of a sample.
  foreach(shard RANGE 6)
    add_test(NAME ${suite}_${shard} COMMAND ${suite}_tests)
    set_tests_properties(${suite}_${shard} PROPERTIES ENVIRONMENT "${environment};GTEST_SHARD_INDEX=${shard}")
  endforeach()
endforeach()

add_subdirectory(fuzz)
add_subdirectory(nushell)
add_subdirectory(amd)
