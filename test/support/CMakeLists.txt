nsctl_sources(sources .)
add_library(nsctl_test_support STATIC ${sources})
nsctl_configure_target(nsctl_test_support SEES base net kube policy)
target_include_directories(nsctl_test_support PUBLIC
  ${PROJECT_SOURCE_DIR}/test ${PROJECT_SOURCE_DIR}/bench)
target_link_libraries(nsctl_test_support
  PUBLIC nsctl::nsctl absl::strings absl::time fmt::fmt
  PRIVATE OpenSSL::SSL)
