find_package(benchmark CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)

function(nsctl_configure_bench target)
  nsctl_configure_target(${target} SEES base net kube)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/bench)
endfunction()

# The tests of the controller run it beside this model too.
nsctl_sources(sources common stock)
add_library(nsctl_stock_model STATIC ${sources})
nsctl_configure_bench(nsctl_stock_model)
target_link_libraries(nsctl_stock_model PUBLIC nsctl_test_support)

# The parts that test/bench checks too.
nsctl_sources(sources results simulated)
add_library(nsctl_bench_support STATIC ${sources})
nsctl_configure_bench(nsctl_bench_support)
target_link_libraries(nsctl_bench_support PUBLIC nsctl_stock_model nsctl::fakeapiserver)

nsctl_sources(sources race)
add_executable(nsctl_race ${sources})
nsctl_configure_bench(nsctl_race)
target_link_libraries(nsctl_race PRIVATE nsctl_bench_support CLI11::CLI11)

nsctl_sources(sources benchmarks)
if(NSCTL_SANITIZE)
  # A sanitizer brings its own operator new.
  list(FILTER sources EXCLUDE REGEX separate_heaps)
endif()
add_executable(nsctl_bench ${sources})
nsctl_configure_bench(nsctl_bench)
target_link_libraries(nsctl_bench PRIVATE nsctl_bench_support benchmark::benchmark)

add_executable(nsctl_demo demo/main.cc common/statistics.cc)
nsctl_configure_bench(nsctl_demo)
target_link_libraries(nsctl_demo PRIVATE nsctl::fakeapiserver CLI11::CLI11 fmt::fmt)

add_test(NAME demo COMMAND nsctl_demo --namespaces=50 --hold=100ms)
add_test(NAME benchmarks COMMAND nsctl_bench
  "--benchmark_filter=^(Micro|Sweep/parallel_deletes:8|Stuck/nsctl)" --benchmark_min_time=0.01)
