# Of private headers, this sees only those for reading YAML and settings.
nsctl_sources(sources arena common harness result stock)
add_library(nsctl_bench_library STATIC ${sources})
add_library(nsctl::bench ALIAS nsctl_bench_library)
nsctl_configure_target(nsctl_bench_library SEES base settings)
set_target_properties(nsctl_bench_library PROPERTIES
  EXPORT_NAME bench OUTPUT_NAME nsctl_bench POSITION_INDEPENDENT_CODE ON)
# A unity build keeps the stock model apart, since most who link this use only that.
nsctl_unify_by_folder(nsctl_bench_library)
list(FILTER sources INCLUDE REGEX "/(arena|harness|result)/[^/]*$")
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP harness)
target_include_directories(nsctl_bench_library
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE .)
target_link_libraries(nsctl_bench_library
  PUBLIC nsctl::nsctl
  PRIVATE nsctl::fakeapiserver absl::strings fmt::fmt)

if(NOT NSCTL_BUILD_TESTS)
  return()
endif()
find_package(benchmark CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)

# The tests of the controller run it beside this model too.
add_library(nsctl_stock_model INTERFACE)
target_link_libraries(nsctl_stock_model INTERFACE nsctl::bench nsctl_test_support)

add_library(nsctl_bench_support STATIC benchmarks/scenarios.cc)
nsctl_configure_target(nsctl_bench_support OWN_BOOST)
target_link_libraries(nsctl_bench_support PUBLIC nsctl_stock_model nsctl::fakeapiserver)

nsctl_sources(sources race)
add_executable(nsctl_race ${sources})
nsctl_configure_target(nsctl_race OWN_BOOST)
target_link_libraries(nsctl_race PRIVATE nsctl::bench nsctl_test_support CLI11::CLI11)

add_executable(nsctl_bench benchmarks/simulations.cc)
nsctl_configure_target(nsctl_bench OWN_BOOST)
target_link_libraries(nsctl_bench PRIVATE nsctl_bench_support benchmark::benchmark)

add_executable(nsctl_demo demo/main.cc)
nsctl_configure_target(nsctl_demo)
target_include_directories(nsctl_demo PRIVATE .)
target_link_libraries(nsctl_demo PRIVATE nsctl::bench nsctl::fakeapiserver CLI11::CLI11)

add_test(NAME demo COMMAND nsctl_demo --namespaces=50 --hold=100ms)
add_test(NAME benchmarks COMMAND nsctl_bench
  "--benchmark_filter=^(Sweep/parallel_deletes:8|Stuck/nsctl|(Queue|Heap)/namespaces:1000/)")
