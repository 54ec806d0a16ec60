# Only `./dev package`, which is too slow for CTest, uses these.
add_executable(package_judge EXCLUDE_FROM_ALL judge.cc)
nsctl_configure_target(package_judge SEES base net)
target_link_libraries(package_judge PRIVATE nsctl_test_support)

add_executable(release_test EXCLUDE_FROM_ALL release_test.cc)
nsctl_configure_target(release_test SEES base net)
target_compile_options(release_test PRIVATE -O0)
target_compile_definitions(release_test PRIVATE NSCTL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(release_test PRIVATE nsctl_test_support GTest::gmock_main)
