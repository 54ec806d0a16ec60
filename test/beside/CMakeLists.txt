if(NOT NSCTL_BUILD_CLI)
  return()
endif()
nsctl_add_test(beside_test nsctl_bench_support yaml-cpp)
add_dependencies(beside_test nsctl_cli)
target_compile_definitions(beside_test PRIVATE
  NSCTL_PROGRAM="$<TARGET_FILE:nsctl_cli>" NSCTL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_definitions(beside_test PRIVATE
  NSCTL_FENCE_MODEL="${PROJECT_SOURCE_DIR}/test/model/fence.pml"
  NSCTL_RELEASED_FENCE="${CMAKE_CURRENT_SOURCE_DIR}/stored/fence-0.3.0.yaml")
