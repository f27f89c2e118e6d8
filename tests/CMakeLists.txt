find_package(GTest REQUIRED)
# Debian's pytest is for its own interpreter, which need not be the first on the PATH.
find_program(IRON_PYTEST NAMES pytest-3 pytest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp unit/*.cpp compiler/*.cpp device/*.cpp fuzz/*.cpp
     fuzz/readers/readers*.cpp neon/neon_backend.cpp)
file(GLOB plans CONFIGURE_DEPENDS ../kernels/src/plan/*.cpp)
file(GLOB tune_gemm CONFIGURE_DEPENDS ../examples/tune_gemm/src/*.cpp)
add_executable(iron_tests ${sources} ${plans} ${tune_gemm})
iron_unity_build(iron_tests 12)
# It includes examples, which have `using namespace iron`.
set_source_files_properties(compiler/tile_paths_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(iron_tests PRIVATE ${PROJECT_SOURCE_DIR} ../kernels/include ../kernels/src)
target_link_libraries(iron_tests PRIVATE iron_harness iron_cli GTest::gtest_main)
# The time goes on compiling these and the kernels that they make, not on running them.
target_compile_options(iron_tests PRIVATE -O0 -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(IRON_SANITIZE STREQUAL thread)
  # The tests count allocations, and this sanitizer's own `operator new` cannot be replaced.
  target_link_options(iron_tests PRIVATE -fno-sanitize-link-c++-runtime)
endif()

# This one sees Iron as a user does, through the shared libraries.
add_executable(iron_kernel_tests kernels/calls_test.cpp)
target_link_libraries(iron_kernel_tests PRIVATE iron::kernels GTest::gtest_main)
target_compile_options(iron_kernel_tests PRIVATE -O0)

if(IRON_FUZZ)
  add_executable(iron_fuzzer fuzz/readers/fuzzer.cpp fuzz/readers/readers.cpp)
  target_include_directories(iron_fuzzer PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(iron_fuzzer PRIVATE iron_harness iron_cli -fsanitize=fuzzer)
endif()

function(iron_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "COMMAND;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${test_COMMAND} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES
    TIMEOUT 3600
    ENVIRONMENT "XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache;${test_ENVIRONMENT}")
endfunction()

set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
iron_test(install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
set(pytest ${IRON_PYTEST} -q -rs -p no:cacheprovider)
# In two parts of about the same length, for two cores.
file(GLOB cli_projects RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS cli/test_*.py cli/*/test_*.py)
set(cli_kernels ${cli_projects})
set(of_kernels "/metal|test_main_job")
list(FILTER cli_kernels INCLUDE REGEX ${of_kernels})
list(FILTER cli_projects EXCLUDE REGEX ${of_kernels})
foreach(part cli_kernels cli_projects)
  iron_test(${part} COMMAND ${pytest} ${${part}}
            ENVIRONMENT IRON_PREFIX=${prefix} IRON_BUILD=${PROJECT_BINARY_DIR} IRON_SANITIZE=${IRON_SANITIZE})
  set_tests_properties(${part} PROPERTIES FIXTURES_REQUIRED installed COST 100)
endforeach()
set_tests_properties(install PROPERTIES FIXTURES_SETUP installed)
set(IRON_TEST_PYTHON "" CACHE FILEPATH "The interpreter that scripts/python-environment prints")
if(IRON_TEST_PYTHON)
  iron_test(python COMMAND ${PROJECT_SOURCE_DIR}/scripts/test-python ${IRON_TEST_PYTHON} ${prefix}
            ${CMAKE_CURRENT_BINARY_DIR}/python)
  set_tests_properties(python PROPERTIES FIXTURES_REQUIRED installed FIXTURES_SETUP wheel COST 50)
  cmake_path(SET oldest NORMALIZE ${IRON_TEST_PYTHON}/../../triton-3.6)
  if(EXISTS ${oldest})
    iron_test(python_oldest_triton
              COMMAND ${IRON_TEST_PYTHON} -m pytest -q -rs -p no:cacheprovider tests/python/triton -m oldest
              ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR}/python/site:${oldest})
    set_tests_properties(python_oldest_triton PROPERTIES FIXTURES_REQUIRED wheel)
  endif()
endif()
# What compiles ahead of a test, compiles several files or candidates at once, or checks on each core.
if(IRON_SANITIZE STREQUAL thread)
  iron_test(cli_threads COMMAND ${pytest} tests/cli/test_setups.py tests/cli/metal/test_metal_compiling.py
            tests/cli/test_tune.py tests/cli/metal/test_simulator.py ENVIRONMENT IRON_PREFIX=${prefix} IRON_SANITIZE=thread)
  set_tests_properties(cli_threads PROPERTIES FIXTURES_REQUIRED installed)
endif()

iron_test(library COMMAND iron_tests --gtest_brief=1 --gtest_filter=-*/cuda:*/metal:*/sim:*/sm_??:*/neon)
iron_test(kernels COMMAND iron_kernel_tests --gtest_brief=1)
iron_test(sim COMMAND iron_tests --gtest_brief=1 --gtest_filter=*/sim)
iron_test(sim_sm_80 COMMAND iron_tests --gtest_brief=1 --gtest_filter=*/sm_80 ENVIRONMENT IRON_TEST_SEEDS=52,4)
# Its code differs from sm_80's only in fp8.
iron_test(sim_sm_89 COMMAND iron_tests --gtest_brief=1 --gtest_filter=*Float8*/sm_89:*Minifloats*/sm_89)
iron_test(sim_sm_90 COMMAND iron_tests --gtest_brief=1 --gtest_filter=*/sm_90)
iron_test(cuda COMMAND iron_tests --gtest_filter=*/cuda)
# Hopper also runs the code that tiles become on other cards.
iron_test(cuda_as_sm_80 COMMAND iron_tests --gtest_filter=*Dot.*/cuda:*Tile*.*/cuda:*SplitK.*/cuda:*RandomLoops.*/cuda:*Minifloats.*/cuda ENVIRONMENT IRON_CUDA_ARCH=sm_80)
iron_test(metal COMMAND iron_tests --gtest_brief=1 --gtest_filter=*/metal)

# The CPU's code differs with the width of its vectors, and has to suit both compilers. Random
# kernels take half of the time, so each of these has a few of its own.
set(on_cpu iron_tests --gtest_brief=1 --gtest_filter=*/cpu)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  iron_test(cpu_8_lanes COMMAND ${on_cpu} ENVIRONMENT IRON_TEST_SEEDS=40,3 "IRON_CPU_FLAGS=-march=native -mno-avx512f")
  iron_test(cpu_4_lanes COMMAND ${on_cpu} ENVIRONMENT IRON_TEST_SEEDS=43,3 IRON_CPU_FLAGS=-march=x86-64)
  set(products iron_tests --gtest_brief=1 --gtest_filter=*Dot.*/cpu)
  iron_test(cpu_plain_products COMMAND ${products} ENVIRONMENT
    "IRON_CPU_FLAGS=-march=native -mno-avx512bf16 -mno-avx512vnni -mno-amx-bf16")
  iron_test(cpu_amx_model COMMAND ${products} ENVIRONMENT
    "IRON_CPU_FLAGS=-march=native -include tests/support/amx_model.h")
endif()
find_program(IRON_CLANG NAMES clang++-22 clang++)
if(IRON_CLANG)
  iron_test(cpu_clang COMMAND ${on_cpu} ENVIRONMENT IRON_TEST_SEEDS=46,3 IRON_CXX=${IRON_CLANG})
endif()
iron_test(neon COMMAND iron_tests --gtest_brief=1 --gtest_filter=*/neon ENVIRONMENT IRON_TEST_SEEDS=49,3)
set_tests_properties(cuda cuda_as_sm_80 metal neon PROPERTIES
  SKIP_REGULAR_EXPRESSION "PASSED  \\] 0 tests\\.\n\\[  SKIPPED")

# Where Apple's headers are missing, the file that calls Metal is compiled against stand-ins.
if(IRON_CLANG AND NOT APPLE)
  get_directory_property(warnings COMPILE_OPTIONS)
  iron_test(metal_framework COMMAND ${IRON_CLANG} -std=c++20 ${warnings} -Werror
    -fobjc-arc -fobjc-runtime=macosx-15 -fblocks -Itests/apple -Isrc -Iinclude
    -idirafter ${IRON_PATH_fmt_format_h}
    -fsyntax-only src/runtime/apple/framework.mm src/runtime/apple/textures.mm)
endif()

# Sources that users, `iron` or the benchmarks build for themselves. They are listed here too, so
# that clang's warnings and the linter see them.
file(GLOB samples CONFIGURE_DEPENDS cli/sources/*.cpp fuzz/readers/fuzzer.cpp neon/launcher.cpp released/*/*/src/*.cpp ../src/cli/commands/starter/*.cpp
     ../kernels/src/*.cpp ../kernels/src/plan/setups.cpp
     ../examples/library/*.cpp ../examples/pipeline/src/*.cpp ../examples/rivals/src/*.cpp
     ../examples/tiles/src/*.cpp ../benchmarks/*/src/*.cpp ../benchmarks/timed_kernels.cpp
     ../examples/compare/*.cpp ../examples/operations/*.cpp ../examples/tune_gemm/main.cpp
     ../examples/report/*.cpp ../examples/tuning/src/*.cpp ../benchmarks/verdict_rates.cpp
     ../benchmarks/launch_cost.cpp)
add_library(iron_samples OBJECT EXCLUDE_FROM_ALL ${samples})
target_link_libraries(iron_samples PRIVATE iron::kernels)
target_include_directories(iron_samples PRIVATE ../kernels/src ${PROJECT_SOURCE_DIR})
target_compile_options(iron_samples PRIVATE -O0 -Wno-conversion)
set_source_files_properties(../benchmarks/versus_pocl.cpp PROPERTIES COMPILE_DEFINITIONS METAL_KERNELS="")
foreach(sample "CL/opencl.hpp;../benchmarks/versus_pocl.cpp;../benchmarks/opencl_norm.cpp"
               "openblas_config.h;../benchmarks/versus_openblas.cpp"
               "cuda_runtime_api.h;../examples/engine/engine.cpp")
  list(POP_FRONT sample header)
  string(MAKE_C_IDENTIFIER "IRON_PATH_${header}" folder)
  find_path(${folder} ${header} HINTS ENV CUDA_HOME PATH_SUFFIXES include targets/x86_64-linux/include)
  if(${folder})
    target_sources(iron_samples PRIVATE ${sample})
    target_include_directories(iron_samples SYSTEM PRIVATE ${${folder}})
  endif()
endforeach()

# So is Python's binding, which pip builds.
if(IRON_TEST_PYTHON)
  execute_process(OUTPUT_VARIABLE folders COMMAND_ERROR_IS_FATAL ANY COMMAND ${IRON_TEST_PYTHON} -c
    "import nanobind, sysconfig; print(nanobind.include_dir(), sysconfig.get_path('include'), sep=';', end='')")
  file(GLOB binding CONFIGURE_DEPENDS ../python/binding/*.cpp)
  add_library(iron_binding OBJECT EXCLUDE_FROM_ALL ${binding})
  target_link_libraries(iron_binding PRIVATE iron::kernels)
  target_include_directories(iron_binding SYSTEM PRIVATE ${folders})
endif()
