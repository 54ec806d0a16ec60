nsctl_add_test(core_test nsctl::fakeapiserver nsctl_stock_model)
target_compile_definitions(core_test PRIVATE NSCTL_TRACES_DIR="${CMAKE_CURRENT_SOURCE_DIR}/traces")
