nsctl_sources(sources src)
add_library(fakeapiserver STATIC ${sources})
add_library(nsctl::fakeapiserver ALIAS fakeapiserver)
nsctl_configure_target(fakeapiserver SEES base)
set_target_properties(fakeapiserver PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(fakeapiserver
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE src)
target_link_libraries(fakeapiserver
  PUBLIC nsctl::nsctl
  PRIVATE absl::strings absl::time fmt::fmt OpenSSL::SSL)

# A unity build compiles two files, so that a program that uses only the in-process server
# links no sockets or TLS. File-local names must be unique across the folders.
nsctl_unify_by_folder(fakeapiserver)
list(FILTER sources EXCLUDE REGEX "/src/http/[^/]*$")
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP in_process)

if(NSCTL_BUILD_CLI)
  find_package(CLI11 CONFIG REQUIRED)
  add_executable(fakeapiserver_cli cli/main.cc)
  nsctl_configure_target(fakeapiserver_cli SEES base)
  set_target_properties(fakeapiserver_cli PROPERTIES OUTPUT_NAME fakeapiserver)
  target_link_libraries(fakeapiserver_cli PRIVATE nsctl::fakeapiserver CLI11::CLI11 fmt::fmt)
endif()
