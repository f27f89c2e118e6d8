# The standard library: the files of the project in kernels/, without their tests and benches.
set(root ${PROJECT_SOURCE_DIR}/kernels)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${root}/src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/plan/setups\\.cpp$")

add_library(iron-kernels SHARED ${sources})
add_library(iron::kernels ALIAS iron-kernels)
target_link_libraries(iron-kernels PRIVATE iron-runtime INTERFACE iron)
target_include_directories(iron-kernels PUBLIC $<BUILD_INTERFACE:${root}/include> PRIVATE ${root}/src)
target_compile_definitions(iron-kernels PRIVATE IRON_KERNELS_LIBRARY IRON_UNLISTED_KERNELS)
target_compile_options(iron-kernels PRIVATE -fmacro-prefix-map=${root}/=)
iron_embed_text(iron-kernels plan/tuned.h iron::kernels::embedded_file ${root}/iron-tuning.json)
set_target_properties(iron-kernels PROPERTIES
  EXPORT_NAME kernels
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>")

# A kernel's C++ only runs once, to be traced, so optimising it would be all cost.
list(FILTER sources EXCLUDE REGEX "/src/plan/[^/]*$")
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -Og)
