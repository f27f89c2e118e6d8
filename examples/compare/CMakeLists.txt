cmake_minimum_required(VERSION 3.20)
project(compare LANGUAGES CXX)
set(CMAKE_BUILD_TYPE Release)

find_package(iron REQUIRED)
add_executable(compare compare.cpp)
target_link_libraries(compare PRIVATE iron::iron)
