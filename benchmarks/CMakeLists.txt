cmake_minimum_required(VERSION 3.20)
project(iron_benchmarks LANGUAGES CXX)
set(CMAKE_BUILD_TYPE Release)

find_package(iron REQUIRED)

add_executable(launch_cost launch_cost.cpp)
target_link_libraries(launch_cost PRIVATE iron::iron)

find_package(Threads REQUIRED)
add_executable(verdict_rates verdict_rates.cpp)
target_link_libraries(verdict_rates PRIVATE iron::iron Threads::Threads)

find_package(OpenCL)
if(OpenCL_FOUND)
  add_executable(versus_pocl versus_pocl.cpp)
  target_link_libraries(versus_pocl PRIVATE iron::iron OpenCL::OpenCL)
  target_compile_definitions(versus_pocl PRIVATE
                             METAL_KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/checked.metal")
  add_executable(opencl_norm opencl_norm.cpp)
  target_link_libraries(opencl_norm PRIVATE OpenCL::OpenCL)
endif()

find_package(OpenBLAS CONFIG QUIET)
if(OpenBLAS_FOUND)
  add_executable(versus_openblas versus_openblas.cpp)
  target_include_directories(versus_openblas SYSTEM PRIVATE ${OpenBLAS_INCLUDE_DIRS})
  target_link_libraries(versus_openblas PRIVATE iron::kernels ${OpenBLAS_LIBRARIES})
endif()
