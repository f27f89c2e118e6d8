add_custom_target(iron-llvm-programs)
# A project that has fetched Iron may build no more than `iron::cli`.
if(NOT PROJECT_IS_TOP_LEVEL)
  add_dependencies(iron-cli iron-llvm-programs)
endif()

# LLVM's own CMake package insists on every tool and static library, so its parts are found directly.
find_program(IRON_LLVM_CONFIG NAMES llvm-config-22)
if(IRON_LLVM_CONFIG)
  foreach(part includedir libdir)
    execute_process(COMMAND ${IRON_LLVM_CONFIG} --${part} OUTPUT_VARIABLE llvm_${part}
                    OUTPUT_STRIP_TRAILING_WHITESPACE)
  endforeach()
  find_library(IRON_LLVM_LIBRARY LLVM PATHS ${llvm_libdir} NO_DEFAULT_PATH)
  find_library(IRON_CLANG_LIBRARY clang-cpp PATHS ${llvm_libdir} NO_DEFAULT_PATH)
endif()
if(NOT IRON_LLVM_LIBRARY OR NOT IRON_CLANG_LIBRARY OR NOT EXISTS ${llvm_includedir}/clang/AST/Decl.h)
  message(WARNING "Without LLVM 22 and clang's libraries there is no sim device, no .metal files and "
                  "no check of kernels' C++ source. `make setup` installs them.")
  return()
endif()

set(IRON_HAS_LLVM ON)

# Makes a program in libexec/iron of this folder's sources, with clang and LLVM.
function(iron_llvm_program name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name} ${sources})
  iron_unity_build(${name} 24)
  target_include_directories(${name} SYSTEM PRIVATE ${llvm_includedir})
  target_link_libraries(${name} PRIVATE ${ARGN} ${IRON_CLANG_LIBRARY} ${IRON_LLVM_LIBRARY})
  # Its time is spent inside LLVM's libraries, whose headers are slow to optimise.
  target_compile_options(${name} PRIVATE -O1)
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/iron
    BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH ${llvm_libdir})
  add_dependencies(iron-llvm-programs ${name})
  install(TARGETS ${name} RUNTIME DESTINATION libexec/iron)
endfunction()
