# Metal's compute API for a project's own host code. All of it goes in one folder, which stands for
# Apple's SDK, and which is laid out in the build tree as it is when installed.
set(dispatch $ENV{HOME}/.cache/iron-dispatch)
if(DEFINED ENV{XDG_CACHE_HOME})
  set(dispatch $ENV{XDG_CACHE_HOME}/iron-dispatch)
endif()
find_program(IRON_CLANG NAMES clang++-22 clang++)
find_path(IRON_PATH_GNUSTEP Foundation/Foundation.h PATH_SUFFIXES GNUstep)
file(GLOB gcc_folders /usr/lib/gcc/*/*)
find_path(IRON_PATH_OBJC include/objc/runtime.h PATHS ${gcc_folders} NO_DEFAULT_PATH)
find_path(IRON_PATH_DISPATCH lib/libdispatch.so HINTS ${dispatch} NO_DEFAULT_PATH)
if(NOT (IRON_CLANG AND IRON_PATH_GNUSTEP AND IRON_PATH_OBJC AND IRON_PATH_DISPATCH))
  message(WARNING "There will be no iron-metal-host: it needs clang, GNUstep and libdispatch, which `make setup` installs.")
  return()
endif()

set(sdk lib/iron/metal-host)
set(built ${PROJECT_BINARY_DIR}/${sdk})
set(frameworks Metal MetalKit Foundation CoreFoundation CoreGraphics IOSurface QuartzCore)

# Debian has no libdispatch, so it goes with Iron. GCC's folder has more than its runtime's headers.
file(COPY ${IRON_PATH_DISPATCH}/include/ DESTINATION ${built}/packages)
file(COPY ${IRON_PATH_DISPATCH}/lib/libdispatch.so ${IRON_PATH_DISPATCH}/lib/libBlocksRuntime.so DESTINATION ${built}/lib)
file(COPY sdk/toolchain.cmake DESTINATION ${built})
file(CREATE_LINK ${IRON_PATH_OBJC}/include/objc ${built}/packages/objc SYMBOLIC)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/sdk/include ${built}/include SYMBOLIC)
file(MAKE_DIRECTORY ${built}/bin)
foreach(tool metal metallib clang clang++)
  file(CREATE_LINK xcrun ${built}/bin/${tool} SYMBOLIC)
endforeach()

# The runtime's name only chooses the calls that clang makes. objc/ provides them over GCC's runtime.
set(language -fblocks -fobjc-runtime=gnustep-1.6 -fno-objc-legacy-dispatch -fobjc-exceptions
    -fconstant-string-class=NSConstantString -Wno-unused-command-line-argument)
string(JOIN " " cflags ${language} -isystem\${sdk}/include -isystem\${sdk}/packages -isystem${IRON_PATH_GNUSTEP})
# GNUstep has stubs of the runtime of blocks, so the real one must come first even if it is unused.
# ARC's results skip the pool only through calls that are already bound.
string(JOIN " " libs -L\${sdk}/lib -Wl,-rpath,\${sdk}/lib -Wl,-z,now
  -Wl,--push-state,--no-as-needed,-liron-metal-host,-lBlocksRuntime,--pop-state
  -liron-metal-host -lBlocksRuntime -ldispatch -lgnustep-base -L${IRON_PATH_OBJC} -lobjc -lm)

set(package iron-metal-host)
set(to_sdk ../iron/metal-host)
configure_file(sdk/iron-metal-host.pc.in ${PROJECT_BINARY_DIR}/lib/pkgconfig/${package}.pc @ONLY)
set(to_sdk ..)
foreach(package IN LISTS frameworks)  # For CMake's find_library, and for Meson's dependency.
  file(CREATE_LINK libiron-metal-host.so ${built}/lib/lib${package}.so SYMBOLIC)
  configure_file(sdk/iron-metal-host.pc.in ${built}/pkgconfig/${package}.pc @ONLY)
endforeach()

set(CMAKE_OBJCXX_COMPILER ${IRON_CLANG})
set(CMAKE_OBJCXX_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
enable_language(OBJCXX)
set(CMAKE_OBJCXX_FLAGS_RELEASE -O1)
set(CMAKE_OBJCXX_STANDARD 20)

add_library(iron_metallib OBJECT metallib/metallib.cpp)
target_include_directories(iron_metallib PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(iron_metallib PUBLIC iron-runtime iron_dependencies)

file(GLOB core CONFIGURE_DEPENDS core/*.cpp)
file(GLOB runtime CONFIGURE_DEPENDS objc/*.cpp objc/*.mm)
file(GLOB api CONFIGURE_DEPENDS api/*.mm)
add_library(iron-metal-host SHARED ${core} ${runtime} ${api} $<TARGET_OBJECTS:iron_records>)
iron_unity_build(iron-metal-host 24)
set_source_files_properties(${api} PROPERTIES COMPILE_OPTIONS -fobjc-arc)
set(as_a_host ${language} -Wno-pedantic -Wno-unknown-warning-option -Wno-unused-parameter
    -isystem${built}/include -isystem${built}/packages -isystem${IRON_PATH_GNUSTEP})
target_compile_options(iron-metal-host PRIVATE
  "$<$<COMPILE_LANGUAGE:OBJCXX>:${as_a_host};-Wno-missing-field-initializers>"
  "$<$<COMPILE_LANGUAGE:CXX>:-idirafter${built}/packages>")
target_link_directories(iron-metal-host PRIVATE ${built}/lib ${IRON_PATH_OBJC})
target_link_libraries(iron-metal-host PRIVATE iron_metallib -Wl,--no-as-needed BlocksRuntime dispatch gnustep-base objc)
target_link_options(iron-metal-host PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:--defsym=__CFConstantStringClassReference=_OBJC_CLASS_IronConstantString LINKER:-z,nodelete LINKER:-z,defs)
set_target_properties(iron-metal-host PROPERTIES
  CXX_VISIBILITY_PRESET default
  LINKER_LANGUAGE CXX
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LIBRARY_OUTPUT_DIRECTORY ${built}/lib)

file(GLOB tools CONFIGURE_DEPENDS xcrun/*.cpp)
add_executable(iron-xcrun ${tools})
iron_unity_build(iron-xcrun 24)
target_link_libraries(iron-xcrun PRIVATE iron_metallib)
target_compile_definitions(iron-xcrun PRIVATE IRON_VERSION="${PROJECT_VERSION}")
configure_file(xcrun/flags.h.in flags.h @ONLY)
target_include_directories(iron-xcrun PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
set_target_properties(iron-xcrun PROPERTIES OUTPUT_NAME xcrun RUNTIME_OUTPUT_DIRECTORY ${built}/bin)

set_target_properties(iron-metal-host iron-xcrun PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../lib;$ORIGIN/../../..")
add_dependencies(iron-host-programs iron-metal-host iron-xcrun)

# Tests and benchmarks build these for themselves. They are listed here so that the linter sees them.
if(IRON_BUILD_TESTS)
  file(GLOB hosts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/cli/metal_host/*.m* ${PROJECT_SOURCE_DIR}/tests/cli/metal_host/*.cpp
       ${PROJECT_SOURCE_DIR}/examples/metal_host/*.m
       ${PROJECT_SOURCE_DIR}/benchmarks/metal_host/*.mm)
  list(FILTER hosts EXCLUDE REGEX "\\.metal$")
  add_library(iron_hosts OBJECT EXCLUDE_FROM_ALL ${hosts})
  target_compile_options(iron_hosts PRIVATE ${as_a_host} -Wno-old-style-cast $<$<COMPILE_LANGUAGE:OBJCXX>:-fobjc-arc>)
endif()

install(DIRECTORY ${built}/ DESTINATION ${sdk} USE_SOURCE_PERMISSIONS REGEX "/metal-host/include$" EXCLUDE)
install(DIRECTORY sdk/include DESTINATION ${sdk})
install(FILES ${PROJECT_BINARY_DIR}/lib/pkgconfig/iron-metal-host.pc DESTINATION lib/pkgconfig)
