find_package(CLI11 CONFIG REQUIRED)

nsctl_sources(sources .)
add_executable(nsctl_cli ${sources})
nsctl_configure_target(nsctl_cli SEES base settings)
# Only this file needs Beast.
set_source_files_properties(run/metrics_server.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(nsctl_cli PROPERTIES OUTPUT_NAME nsctl)
target_compile_definitions(nsctl_cli PRIVATE NSCTL_VERSION="${PROJECT_VERSION}")
target_link_libraries(nsctl_cli PRIVATE
  nsctl::nsctl nsctl::bench nsctl::metrics absl::strings CLI11::CLI11
  fmt::fmt spdlog::spdlog yaml-cpp)
