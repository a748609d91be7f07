# This folder also builds by itself, against an installed Tenure.
cmake_minimum_required(VERSION 3.22)
project(tenure_examples LANGUAGES CXX)

if(NOT TARGET tenure::tenure)
  find_package(tenure REQUIRED)
endif()

add_executable(softmax softmax.cpp)
target_link_libraries(softmax PRIVATE tenure::tenure)
