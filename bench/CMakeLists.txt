# What only this project's own races and simulations use.
set(own_sources results/results_file.cc results/targets.cc simulated/scenarios.cc)

nsctl_sources(sources common harness results simulated stock)
list(TRANSFORM own_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
list(REMOVE_ITEM sources ${own_sources})
add_library(nsctl_bench_library STATIC ${sources})
add_library(nsctl::bench ALIAS nsctl_bench_library)
nsctl_configure_target(nsctl_bench_library SEES base net kube)
set_target_properties(nsctl_bench_library PROPERTIES
  EXPORT_NAME bench OUTPUT_NAME nsctl_bench POSITION_INDEPENDENT_CODE ON)
# A unity build keeps the harness apart, since most who link this use only the rest.
nsctl_unify_by_folder(nsctl_bench_library)
list(FILTER sources EXCLUDE REGEX "/harness/[^/]*$")
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP instruments)
target_include_directories(nsctl_bench_library
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE .)
target_link_libraries(nsctl_bench_library
  PUBLIC nsctl::nsctl
  PRIVATE nsctl::fakeapiserver absl::strings absl::time fmt::fmt yaml-cpp)

if(NOT NSCTL_BUILD_TESTS)
  return()
endif()
find_package(benchmark CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)

function(nsctl_configure_bench target)
  nsctl_configure_target(${target} SEES base net kube)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/bench)
endfunction()

# The tests of the controller run it beside this model too.
add_library(nsctl_stock_model INTERFACE)
target_link_libraries(nsctl_stock_model INTERFACE nsctl::bench nsctl_test_support)

add_library(nsctl_bench_support STATIC ${own_sources})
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
  "--benchmark_filter=^(Sweep/parallel_deletes:8|Stuck/nsctl)" --benchmark_min_time=0.01)
