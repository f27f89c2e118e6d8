# Builds a Metal project for Iron: cmake -B build --toolchain THIS_FILE
set(IRON_METAL_HOST_SDK ${CMAKE_CURRENT_LIST_DIR})

foreach(language C OBJC ASM)
  set(CMAKE_${language}_COMPILER ${IRON_METAL_HOST_SDK}/bin/clang)
endforeach()
foreach(language CXX OBJCXX)
  set(CMAKE_${language}_COMPILER ${IRON_METAL_HOST_SDK}/bin/clang++)
endforeach()

list(APPEND CMAKE_LIBRARY_PATH ${IRON_METAL_HOST_SDK}/lib)

# Builds call xcrun by its name, both while they are configured and from their own commands.
set(ENV{PATH} "${IRON_METAL_HOST_SDK}/bin:$ENV{PATH}")
set_property(GLOBAL PROPERTY RULE_LAUNCH_CUSTOM "export PATH=\"${IRON_METAL_HOST_SDK}/bin:$$PATH\" &&")
