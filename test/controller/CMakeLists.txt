nsctl_add_test(controller_test nsctl_test_support)
add_dependencies(controller_test nsctl_cli delete_one_namespace)
target_compile_definitions(controller_test PRIVATE NSCTL_COMMAND="$<TARGET_FILE:nsctl_cli>"
  NSCTL_EXAMPLE="$<TARGET_FILE:delete_one_namespace>")
add_test(NAME controller_test.unguarded COMMAND controller_test --gtest_filter=-Crash.*)
set_tests_properties(controller_test.unguarded PROPERTIES TIMEOUT 1800 COST 2000
  ENVIRONMENT NSCTL_TEST_UNGUARDED=1)
