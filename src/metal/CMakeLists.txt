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
  message(WARNING "Without LLVM 22 and clang's libraries there is no iron-metal, so no sim device "
                  "and no .metal files. `make setup` installs them.")
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(iron-metal ${sources})
target_include_directories(iron-metal SYSTEM PRIVATE ${llvm_includedir})
target_link_libraries(iron-metal PRIVATE iron_abi ${IRON_CLANG_LIBRARY} ${IRON_LLVM_LIBRARY})
# Its time is spent inside LLVM's libraries, whose headers are slow to optimise.
target_compile_options(iron-metal PRIVATE -O1)
set_target_properties(iron-metal PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/iron
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH ${llvm_libdir})
add_dependencies(iron-cli iron-metal)

# iron-metal finds its standard library at ../../share/iron/metal, in the build tree too.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/iron)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/stdlib ${PROJECT_BINARY_DIR}/share/iron/metal SYMBOLIC)
install(TARGETS iron-metal RUNTIME DESTINATION libexec/iron)
install(DIRECTORY stdlib/ DESTINATION share/iron/metal)
