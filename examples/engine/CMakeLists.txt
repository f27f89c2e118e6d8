cmake_minimum_required(VERSION 3.20)
project(engine LANGUAGES CXX)

find_package(iron REQUIRED)
find_package(CUDAToolkit REQUIRED)
add_executable(engine engine.cpp)
target_link_libraries(engine PRIVATE iron::iron CUDA::cudart)
