# Measuring tools, not tests: they are built only when asked for by name.
add_executable(calibrate_fake EXCLUDE_FROM_ALL main.cc)
nsctl_configure_target(calibrate_fake SEES base net)
target_link_libraries(calibrate_fake PRIVATE nsctl::fakeapiserver nsctl_test_support)

add_executable(bench_cluster EXCLUDE_FROM_ALL cluster.cc
  ${PROJECT_SOURCE_DIR}/bench/race/stand_in_node.cc)
nsctl_configure_target(bench_cluster OWN_BOOST)
target_link_libraries(bench_cluster PRIVATE nsctl::bench nsctl_test_support)
