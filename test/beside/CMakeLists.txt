if(NOT NSCTL_BUILD_CLI)
  return()
endif()
nsctl_add_test(beside_test nsctl_bench_support yaml-cpp)
add_dependencies(beside_test nsctl_cli)
target_compile_definitions(beside_test PRIVATE
  NSCTL_PROGRAM="$<TARGET_FILE:nsctl_cli>" NSCTL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
