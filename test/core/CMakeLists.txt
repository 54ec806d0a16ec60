nsctl_add_test(core_test nsctl::fakeapiserver)
target_compile_definitions(core_test PRIVATE NSCTL_TRACES_DIR="${CMAKE_CURRENT_SOURCE_DIR}/traces")
