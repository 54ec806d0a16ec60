# Benchmarks of private code, which bench/ cannot see.
find_package(benchmark CONFIG REQUIRED)
add_executable(nsctl_micro reader_benchmark.cc)
nsctl_configure_target(nsctl_micro SEES base kube)
target_compile_definitions(nsctl_micro PRIVATE
  NSCTL_CAPTURED_OBJECTS="${CMAKE_CURRENT_SOURCE_DIR}/objects")
target_link_libraries(nsctl_micro PRIVATE nsctl::fakeapiserver benchmark::benchmark_main fmt::fmt)
add_test(NAME micro COMMAND nsctl_micro --benchmark_min_time=0.01)
