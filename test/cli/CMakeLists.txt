if(NOT NSCTL_BUILD_CLI)
  return()
endif()
nsctl_add_test(cli_test nsctl_test_support yaml-cpp nsctl::fakeapiserver nsctl::metrics)
add_dependencies(cli_test nsctl_cli)
target_compile_definitions(cli_test PRIVATE
  NSCTL_PROGRAM="$<TARGET_FILE:nsctl_cli>" NSCTL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
