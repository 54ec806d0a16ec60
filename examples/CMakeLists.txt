find_package(GTest CONFIG REQUIRED)

# Each example deletes namespaces on the fake apiserver, and exits non-zero if that goes wrong.
foreach(name embed_in_io_context tune_the_controller test_on_the_fake test_protection)
  add_executable(${name} ${name}.cc)
  nsctl_configure_target(${name})
  target_link_libraries(${name} PRIVATE nsctl::nsctl nsctl::fakeapiserver)
  add_test(NAME example_${name} COMMAND ${name})
  set_tests_properties(example_${name} PROPERTIES TIMEOUT 120)
endforeach()
target_link_libraries(test_on_the_fake PRIVATE GTest::gtest_main)
target_link_libraries(test_protection PRIVATE GTest::gtest_main)

# test/controller runs it on a real apiserver.
add_executable(delete_one_namespace delete_one_namespace.cc)
nsctl_configure_target(delete_one_namespace)
target_link_libraries(delete_one_namespace PRIVATE nsctl::controller)

# It needs a kubeconfig, so test/call runs it.
add_executable(preview_operator preview_operator.cc)
nsctl_configure_target(preview_operator)
target_link_libraries(preview_operator PRIVATE nsctl::controller absl::strings)
