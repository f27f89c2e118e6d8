iron_llvm_program(iron-metal iron_abi)

# iron-metal finds its standard library at ../../share/iron/metal, in the build tree too.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/iron)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/stdlib ${PROJECT_BINARY_DIR}/share/iron/metal SYMBOLIC)
install(DIRECTORY stdlib/ DESTINATION share/iron/metal)
