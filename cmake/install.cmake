# The layout is fixed, whatever the platform's habits: `iron` finds the rest relative to itself.
include(CMakePackageConfigHelpers)
set(package_folder lib/cmake/iron)

install(TARGETS iron iron-runtime iron-harness iron-kernels EXPORT iron LIBRARY DESTINATION lib)
install(TARGETS iron-cli EXPORT iron RUNTIME DESTINATION bin)
install(TARGETS iron-runner RUNTIME DESTINATION libexec/iron)
install(DIRECTORY include/iron kernels/include/iron DESTINATION include)

install(FILES LICENSE README.md CHANGELOG.md DESTINATION share/doc/iron)
install(DIRECTORY docs examples DESTINATION share/doc/iron PATTERN target EXCLUDE)

set(completions ${PROJECT_BINARY_DIR}/completions)
foreach(shell bash zsh fish)
  add_custom_command(OUTPUT ${completions}/${shell} DEPENDS iron-cli VERBATIM
    COMMAND ${CMAKE_COMMAND} -E make_directory ${completions}
    COMMAND iron-cli completion ${shell} > ${completions}/${shell})
endforeach()
add_custom_target(iron-completions ALL DEPENDS ${completions}/bash ${completions}/zsh ${completions}/fish)
install(FILES ${completions}/bash RENAME iron DESTINATION share/bash-completion/completions)
install(FILES ${completions}/zsh RENAME _iron DESTINATION share/zsh/vendor-completions)
install(FILES ${completions}/fish RENAME iron.fish DESTINATION share/fish/vendor_completions.d)

set(version_file ${PROJECT_BINARY_DIR}/${package_folder}/iron-config-version.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY AnyNewerVersion)
install(FILES ${version_file} DESTINATION ${package_folder})
install(EXPORT iron NAMESPACE iron:: FILE iron-config.cmake DESTINATION ${package_folder})
export(EXPORT iron NAMESPACE iron:: FILE ${PROJECT_BINARY_DIR}/${package_folder}/iron-config.cmake)
