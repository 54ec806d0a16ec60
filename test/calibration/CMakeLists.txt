# A measuring tool, not a test: it is built only when asked for by name.
add_executable(calibrate_fake EXCLUDE_FROM_ALL main.cc)
nsctl_configure_target(calibrate_fake SEES base net)
target_link_libraries(calibrate_fake PRIVATE nsctl::fakeapiserver nsctl_test_support)
