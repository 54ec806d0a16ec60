nsctl_sources(sources src)
add_library(fakeapiserver STATIC ${sources})
add_library(nsctl::fakeapiserver ALIAS fakeapiserver)
nsctl_configure_target(fakeapiserver)
set_target_properties(fakeapiserver PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD_MODE GROUP)
target_include_directories(fakeapiserver
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(fakeapiserver
  PUBLIC nsctl::nsctl
  PRIVATE absl::strings absl::time Boost::json fmt::fmt OpenSSL::SSL)

# A unity build compiles each folder as one file, so a program that uses only the
# in-process server links no sockets or TLS.
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

if(NSCTL_BUILD_CLI)
  find_package(CLI11 CONFIG REQUIRED)
  add_executable(fakeapiserver_cli cli/main.cc)
  nsctl_configure_target(fakeapiserver_cli)
  set_target_properties(fakeapiserver_cli PROPERTIES OUTPUT_NAME fakeapiserver)
  target_link_libraries(fakeapiserver_cli PRIVATE nsctl::fakeapiserver CLI11::CLI11 fmt::fmt)
endif()
