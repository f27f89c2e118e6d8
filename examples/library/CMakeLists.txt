cmake_minimum_required(VERSION 3.20)
project(saxpy LANGUAGES CXX)

find_package(iron REQUIRED)
add_executable(saxpy saxpy.cpp)
target_link_libraries(saxpy PRIVATE iron::iron)
