# Only ./run, which is too slow for CTest, uses this.
add_executable(package_judge EXCLUDE_FROM_ALL judge.cc)
nsctl_configure_target(package_judge SEES base net)
target_link_libraries(package_judge PRIVATE nsctl_test_support)
