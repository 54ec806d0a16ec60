# What the command of release 0.1.0 promised to scripts: its flags, exit codes, JSON keys, metric
# names and stored files. stored/ holds what that release wrote, and is never edited.
if(NOT NSCTL_BUILD_CLI)
  return()
endif()
add_executable(compat_test command_test.cc)
nsctl_configure_target(compat_test)
target_compile_options(compat_test PRIVATE -O0)
target_link_libraries(compat_test PRIVATE
  nsctl::nsctl nsctl::fakeapiserver GTest::gmock_main Boost::json)
add_dependencies(compat_test nsctl_cli fakeapiserver_cli nsctl_race)
add_test(NAME compat_test COMMAND compat_test)
set_tests_properties(compat_test PROPERTIES TIMEOUT 900 ENVIRONMENT
  "PROGRAMS=$<TARGET_FILE_DIR:nsctl_cli>;STORED=${CMAKE_CURRENT_SOURCE_DIR}/stored")
