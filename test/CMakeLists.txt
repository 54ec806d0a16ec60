find_package(GTest CONFIG REQUIRED)
# compat has Boost as a host program does.
find_package(Boost CONFIG REQUIRED COMPONENTS json)

# These take minutes, so CTest runs each in several parts at once. Every part starts its own
# control plane, which is why there are no more of them.
set(beside_test_shards 3)
set(stuck_test_shards 3)
foreach(name bench_test cli_test controller_test core_test simulation_test)
  set(${name}_shards 2)
endforeach()

# Builds the current folder's sources into the GoogleTest program `name`. CTest runs it whole, or
# as the shards name.1, name.2 and so on, so that its cases can share a control plane.
function(nsctl_add_test name)
  nsctl_sources(sources .)
  add_executable(${name} ${sources})
  nsctl_configure_target(${name} SEES base net kube policy engine)
  # Optimising test bodies costs minutes of compile time and buys nothing.
  target_compile_options(${name} PRIVATE -O0)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/test)
  target_link_libraries(${name} PRIVATE
    nsctl::nsctl GTest::gmock_main absl::strings absl::time fmt::fmt ${ARGN})
  if(NOT DEFINED ${name}_shards)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 1800)
    return()
  endif()
  foreach(shard RANGE 1 ${${name}_shards})
    math(EXPR index "${shard} - 1")
    add_test(NAME ${name}.${shard} COMMAND ${name})
    # The higher the cost, the sooner it starts.
    set_tests_properties(${name}.${shard} PROPERTIES TIMEOUT 1800 COST ${${name}_shards}000
      ENVIRONMENT "GTEST_TOTAL_SHARDS=${${name}_shards};GTEST_SHARD_INDEX=${index}")
  endforeach()
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
