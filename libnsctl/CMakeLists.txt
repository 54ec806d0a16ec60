nsctl_sources(sources src)
add_library(nsctl STATIC ${sources})
add_library(nsctl::nsctl ALIAS nsctl)
nsctl_configure_target(nsctl)
set_target_properties(nsctl PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD_MODE GROUP)
target_include_directories(nsctl PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(nsctl
  PUBLIC absl::status absl::statusor Boost::headers Threads::Threads
  PRIVATE absl::btree absl::flat_hash_map absl::strings absl::time Boost::json fmt::fmt
          OpenSSL::SSL simdjson::simdjson yaml-cpp)

# A unity build compiles each folder as one file. Asio's implementation stays an
# object of its own, which the linker skips if the host brings the same.
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  if(NOT source MATCHES "boost_implementation")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endif()
endforeach()

if(NSCTL_BUILD_CLI)
  add_subdirectory(cli)
endif()
