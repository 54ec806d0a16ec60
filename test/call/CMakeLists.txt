nsctl_add_test(call_test nsctl::fakeapiserver nsctl_test_support nsctl_stock_model)
if(NSCTL_BUILD_CLI)
  add_executable(stored_operator ../compat/stored/preview_operator-0.3.0.cc)
  nsctl_configure_target(stored_operator)
  target_compile_options(stored_operator PRIVATE -O0)
  target_link_libraries(stored_operator PRIVATE nsctl::nsctl nsctl::metrics absl::strings)

  add_dependencies(call_test preview_operator stored_operator)
  target_compile_definitions(call_test PRIVATE
    PREVIEW_OPERATOR="$<TARGET_FILE:preview_operator>"
    STORED_OPERATOR="$<TARGET_FILE:stored_operator>")
endif()
