add_executable(tenure_bench main.cpp workloads.cpp copy_bandwidth.cpp)
target_link_libraries(tenure_bench PRIVATE tenure::tenure Threads::Threads ${CMAKE_DL_LIBS})
tenure_set_warnings(tenure_bench)
