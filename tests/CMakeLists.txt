find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp unit/*.cpp compiler/*.cpp device/*.cpp fuzz/*.cpp)
add_executable(iron_tests ${sources})
target_include_directories(iron_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(iron_tests PRIVATE iron_runner iron_cli GTest::gtest_main)
# The time goes on compiling these and the kernels that they make, not on running them.
target_compile_options(iron_tests PRIVATE -O0)
