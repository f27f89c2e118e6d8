find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED)
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost CONFIG REQUIRED COMPONENTS context)

# These are headers or static libraries, so an installed Iron needs none of them.
add_library(iron_dependencies INTERFACE)
foreach(header CLI/CLI.hpp fast_float/fast_float.h fmt/format.h nlohmann/json.hpp toml++/toml.h utf8proc.h xxhash.h)
  string(MAKE_C_IDENTIFIER "IRON_PATH_${header}" folder)
  find_path(${folder} ${header})
  if(NOT ${folder})
    message(FATAL_ERROR "<${header}> was not found. `make setup` installs what Iron needs.")
  endif()
  target_include_directories(iron_dependencies SYSTEM INTERFACE ${${folder}})
endforeach()
find_library(IRON_UTF8PROC NAMES libutf8proc.a utf8proc REQUIRED)
target_link_libraries(iron_dependencies INTERFACE ${IRON_UTF8PROC})

# Makes a static library of a folder, named after its last part. It may use only those that it lists
# and theirs.
function(iron_component folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$|/starter/")
  if(folder STREQUAL runtime)
    list(FILTER sources EXCLUDE REGEX "/runtime/bundle/[^/]*$")
  endif()
  add_library(iron_${name} STATIC ${sources})
  target_link_libraries(iron_${name} PUBLIC ${ARGN})
  iron_unity_build(iron_${name} 24)
endfunction()

iron_component(support iron_dependencies Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(iron_support PUBLIC . ${PROJECT_SOURCE_DIR}/include)
set_source_files_properties(support/text.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # It configures fmt.
iron_component(abi iron_support)
iron_component(compiler iron_abi)
iron_component(runtime/bundle iron_support)
iron_component(runtime iron_bundle iron_compiler OpenMP::OpenMP_CXX Boost::context)
iron_component(measure/records iron_support)
iron_component(measure/stats iron_support)
iron_component(measure/timing iron_records iron_stats OpenMP::OpenMP_CXX)
iron_component(measure/search iron_timing)
iron_component(measure/report iron_records iron_stats)
iron_component(requests iron_records)
iron_component(harness iron_runtime iron_search iron_requests)
iron_component(cli iron_report iron_bundle iron_requests)

# Darwin 24 is macOS 15, the first with Metal 3.2.
if(APPLE AND CMAKE_SYSTEM_VERSION VERSION_GREATER_EQUAL 24)
  set(frameworks "-framework Foundation" "-framework IOKit" "-framework Metal")
  target_sources(iron_runtime PRIVATE runtime/apple/framework.mm runtime/apple/textures.mm)
  target_link_libraries(iron_runtime PUBLIC ${frameworks})
  set_source_files_properties(runtime/apple/framework.mm runtime/apple/textures.mm PROPERTIES COMPILE_OPTIONS -fobjc-arc)
  set_source_files_properties(runtime/apple/no_framework.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/embed_text.cmake)
file(GLOB preludes CONFIGURE_DEPENDS compiler/emit/prelude/*.h compiler/targets/*/prelude/*.h
     harness/ship/launcher/prelude/*.h)
iron_embed_text(iron_compiler compiler/emit/prelude.h iron::emit::prelude_file ${preludes})
file(GLOB styles CONFIGURE_DEPENDS measure/report/render/style/*.css)
iron_embed_text(iron_report measure/report/render/style.h iron::report::style_sheet ${styles})
file(GLOB starter CONFIGURE_DEPENDS cli/commands/starter/*.cpp)
iron_embed_text(iron_cli cli/embedded.h iron::cli::embedded_file ${starter}
                ${CMAKE_CURRENT_SOURCE_DIR}/harness/main.cpp
                ${CMAKE_CURRENT_SOURCE_DIR}/cli/commands/bundle/launcher.sh)

# Makes a shared library of some components. Linking them into each project's runner would be most
# of an edit's wait.
function(iron_library name)
  add_library(${name} SHARED)
  foreach(component IN LISTS ARGN)
    target_sources(${name} PRIVATE $<TARGET_OBJECTS:iron_${component}>)
  endforeach()
  target_link_libraries(${name} PRIVATE OpenMP::OpenMP_CXX Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(${name} PROPERTIES
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}
    BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>")
endfunction()

# libiron is all that a program needs to launch kernels.
set(of_runtime support abi compiler bundle runtime)
iron_library(iron-runtime ${of_runtime})
set_target_properties(iron-runtime PROPERTIES OUTPUT_NAME iron EXPORT_NAME runtime)
target_link_libraries(iron-runtime PRIVATE Boost::context ${IRON_UTF8PROC} ${frameworks})
target_compile_features(iron-runtime PUBLIC cxx_std_20)
target_include_directories(iron-runtime PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                               $<INSTALL_INTERFACE:include>)
target_link_options(iron-runtime INTERFACE ${sanitize})  # A sanitizer's run-time belongs to the program.

# The harness calls its internals, so it exports the whole of namespace iron. Its copies of fmt and
# the like stay hidden, since a program may have other versions of them.
list(TRANSFORM of_runtime PREPEND iron_)
set_target_properties(${of_runtime} PROPERTIES CXX_VISIBILITY_PRESET default)
set(exports _ZN4iron* _ZNK4iron* _ZT?N4iron*)  # Functions, const methods, and types' tables.
if(APPLE)
  list(TRANSFORM exports PREPEND LINKER:-exported_symbol,_)
  target_link_options(iron-runtime PRIVATE ${exports})
else()
  set(script ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${exports}; local: *; };")
  set_target_properties(iron-runtime PROPERTIES LINK_DEPENDS ${script})
  # With these two, its calls to itself are as direct as if it exported nothing.
  target_link_options(iron-runtime PRIVATE LINKER:--version-script=${script} LINKER:-Bsymbolic-functions)
  foreach(component IN LISTS of_runtime)
    target_compile_options(${component} PRIVATE -fno-semantic-interposition)
  endforeach()
endif()

iron_library(iron-harness records stats timing search report requests harness)
set_target_properties(iron-harness PROPERTIES EXPORT_NAME harness)
target_link_libraries(iron-harness PUBLIC iron-runtime)

# This gives both, and on Linux the linker drops the harness from a program that calls none of it.
add_library(iron INTERFACE)
add_library(iron::iron ALIAS iron)
if(APPLE)
  target_link_libraries(iron INTERFACE iron-harness)
else()
  # With the usual two dashes, CMake would merge these flags with another package's.
  target_link_libraries(iron INTERFACE -Wl,-push-state,-as-needed iron-harness -Wl,-pop-state)
endif()

if(IRON_SANITIZE MATCHES address)
  # The locals of abandoned fibers would fill the pool that this check keeps, which then crawls.
  file(GLOB_RECURSE simulator runtime/sim/*.cpp)
  set_source_files_properties(${simulator} PROPERTIES COMPILE_OPTIONS -fsanitize-address-use-after-return=never)
endif()
if(IRON_SANITIZE MATCHES undefined)
  # toml++'s test for a blank calls some letters unreachable. GCC and clang answer "no" for them, as
  # is right, and tests/fuzz/readers/inputs/project holds them to that.
  set_source_files_properties(cli/project/manifest.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=unreachable)
endif()
if(IRON_FUZZ)
  foreach(name support bundle records report cli)
    target_compile_options(iron_${name} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  file(GLOB_RECURSE importer compiler/triton/*.cpp)
  set_source_files_properties(${importer} runtime/tuning/winners.cpp harness/tune/store.cpp runtime/cuda/source_scan.cpp
    compiler/ir/text/parse.cpp compiler/ir/text/scanner.cpp compiler/ir/text/spelling.cpp compiler/ir/verify.cpp
    runtime/msl/log_format.cpp PROPERTIES COMPILE_OPTIONS -fsanitize=fuzzer-no-link)
endif()

add_executable(iron-runner harness/main.cpp)
target_link_libraries(iron-runner PRIVATE iron)
set_target_properties(iron-runner PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/iron
  BUILD_WITH_INSTALL_RPATH ON  # CMake's own ends in an empty entry, which is the current folder.
  INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/../../lib")

add_executable(iron-cli cli/main.cpp)
add_executable(iron::cli ALIAS iron-cli)
target_link_libraries(iron-cli PRIVATE iron_cli)
set_source_files_properties(cli/options/options.cpp PROPERTIES COMPILE_DEFINITIONS IRON_VERSION="${PROJECT_VERSION}")
set_target_properties(iron-cli PROPERTIES
  OUTPUT_NAME iron
  EXPORT_NAME cli
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(iron-cli iron-runner)

add_custom_target(iron-host-programs)
include(${PROJECT_SOURCE_DIR}/cmake/llvm.cmake)
if(IRON_HAS_LLVM)
  add_subdirectory(metal)
  add_subdirectory(lint)
  if(CMAKE_SYSTEM_NAME STREQUAL Linux AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND PROJECT_IS_TOP_LEVEL AND NOT SKBUILD AND NOT IRON_SANITIZE)
    add_subdirectory(metal_host)
  endif()
endif()
file(REAL_PATH "${IRON_CLANG_LIBRARY}" clang_library)
set_source_files_properties(runtime/msl/iron_metal.cpp PROPERTIES
  COMPILE_DEFINITIONS IRON_CLANG_LIBRARY="${clang_library}")
