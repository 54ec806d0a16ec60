nsctl_add_test(controller_test nsctl_test_support)
add_dependencies(controller_test nsctl_cli)
target_compile_definitions(controller_test PRIVATE NSCTL_COMMAND="$<TARGET_FILE:nsctl_cli>")
