# Keeps the manual true: its links, its tables, and the programs that it shows.
add_test(NAME docs_links COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/links)

# Compiles and links the first C++ block of `page`.
function(nsctl_build_program_of name page)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${page})
  file(READ ${PROJECT_SOURCE_DIR}/${page} text)
  if(NOT text MATCHES "```cpp\n([^`]+)```")
    message(FATAL_ERROR "${page} shows no C++ program")
  endif()
  set(program "${CMAKE_MATCH_1}")
  file(CONFIGURE OUTPUT ${name}.cc CONTENT "@program@" @ONLY)
  add_executable(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cc)
  target_link_libraries(${name} PRIVATE nsctl::controller)
  target_compile_options(${name} PRIVATE -O0)
  # They are written to be short, so clang-tidy does not judge them.
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()
nsctl_build_program_of(readme_program README.md)
nsctl_build_program_of(guide_program docs/start/cpp-controller.md)

if(NSCTL_BUILD_CLI)
  add_test(NAME docs_tables COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tables $<TARGET_FILE:nsctl_cli>)
  add_test(NAME docs_json_keys COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/json_keys
    $<TARGET_FILE:nsctl_cli> $<TARGET_FILE:fakeapiserver_cli>)
  set_tests_properties(docs_json_keys PROPERTIES TIMEOUT 300)
endif()
