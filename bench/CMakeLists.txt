find_package(CLI11 CONFIG REQUIRED)

function(nsctl_configure_bench target)
  nsctl_configure_target(${target})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/bench)
endfunction()

# The parts that test/bench checks too.
nsctl_sources(sources common stock results)
add_library(nsctl_bench_support STATIC ${sources})
nsctl_configure_bench(nsctl_bench_support)
target_link_libraries(nsctl_bench_support PUBLIC nsctl_test_support)

nsctl_sources(sources race)
add_executable(nsctl_race ${sources})
nsctl_configure_bench(nsctl_race)
target_link_libraries(nsctl_race PRIVATE nsctl_bench_support CLI11::CLI11)
