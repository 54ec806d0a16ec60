if(NOT NSCTL_BUILD_CLI)
  return()
endif()
nsctl_add_test(bench_test nsctl_bench_support)
add_dependencies(bench_test nsctl_cli nsctl_race)
target_compile_definitions(bench_test PRIVATE NSCTL_RACE_PROGRAM="$<TARGET_FILE:nsctl_race>"
  NSCTL_PROGRAM="$<TARGET_FILE:nsctl_cli>" NSCTL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# The gate that docs/benchmarking.md recommends, which also says how to renew its baseline.
add_test(NAME bench_gate COMMAND nsctl_cli bench --shape=shape.yaml --baseline=baseline.json
  --tolerance=2% WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/gate)
