nsctl_add_test(fake_test nsctl::fakeapiserver nsctl_test_support)
add_dependencies(fake_test fakeapiserver_cli)
target_compile_definitions(fake_test PRIVATE FAKEAPISERVER_PATH="$<TARGET_FILE:fakeapiserver_cli>")
