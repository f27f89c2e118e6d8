# `make package`: a tarball, and on Debian a .deb.
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME iron-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
string(TOLOWER ${CPACK_PACKAGE_FILE_NAME} CPACK_PACKAGE_FILE_NAME)
set(CPACK_PACKAGE_CONTACT "The Iron authors" CACHE STRING "Whom a package names as its maintainer")
set(CPACK_PACKAGE_DESCRIPTION
    "Builds, checks, times and tunes kernels, in Iron's C++ DSL or in Metal, on\nCPUs, GPUs and a simulator that finds races and bad accesses.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)

find_program(IRON_SHLIBDEPS dpkg-shlibdeps)
if(IRON_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION devel)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++ (>= 4:12), cmake (>= 3.20), ninja-build")
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
endif()

# These are compiled in, and their licences ask to go with the programs.
foreach(package libcli11-dev libfast-float-dev libfmt-dev libtomlplusplus-dev libutf8proc-dev
                libxxhash-dev nlohmann-json3-dev)
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(REAL_PATH /usr/share/doc/${package}/copyright notice)
    install(FILES ${notice} RENAME ${package}.txt DESTINATION share/doc/iron/third-party)
  endif()
endforeach()

if(TARGET iron-metal-host AND EXISTS /usr/share/common-licenses/Apache-2.0)
  install(FILES /usr/share/common-licenses/Apache-2.0 RENAME libdispatch.txt DESTINATION share/doc/iron/third-party)
endif()

include(CPack)
