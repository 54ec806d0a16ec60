nsctl_add_test(bench_test nsctl_bench_support)
add_dependencies(bench_test nsctl_race)
target_compile_definitions(bench_test PRIVATE NSCTL_RACE_PROGRAM="$<TARGET_FILE:nsctl_race>")
