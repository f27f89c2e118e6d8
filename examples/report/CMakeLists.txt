cmake_minimum_required(VERSION 3.20)
project(report LANGUAGES CXX)
set(CMAKE_BUILD_TYPE Release)

find_package(iron REQUIRED)
add_executable(report report.cpp)
target_link_libraries(report PRIVATE iron::iron)
