# This folder also builds by itself, against an installed Tenure.
cmake_minimum_required(VERSION 3.22)
project(tenure_examples LANGUAGES CXX)

if(NOT TARGET tenure::tenure)
  find_package(tenure REQUIRED)
endif()

set(names softmax axpy matmul histogram scan nbody mandelbrot stablehlo)
find_package(Eigen3 QUIET NO_MODULE)
if(Eigen3_FOUND)
  list(APPEND names eigen)
endif()

foreach(name ${names})
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE tenure::tenure)
  if(COMMAND tenure_set_warnings)
    tenure_set_warnings(${name})
  endif()
endforeach()
# Its reference must round each product, as the kernel does.
target_compile_options(mandelbrot PRIVATE -ffp-contract=off)
if(Eigen3_FOUND)
  target_link_libraries(eigen PRIVATE Eigen3::Eigen)
endif()
