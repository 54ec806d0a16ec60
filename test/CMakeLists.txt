find_package(GTest CONFIG REQUIRED)
# compat has Boost as a host program does.
find_package(Boost CONFIG REQUIRED COMPONENTS json)

# Builds the current folder's sources into the GoogleTest program `name`. CTest
# runs it as one test, so that its cases can share a control plane.
function(nsctl_add_test name)
  nsctl_sources(sources .)
  add_executable(${name} ${sources})
  nsctl_configure_target(${name} SEES base net kube policy controller)
  # Optimising test bodies costs minutes of compile time and buys nothing.
  target_compile_options(${name} PRIVATE -O0)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/test)
  target_link_libraries(${name} PRIVATE
    nsctl::nsctl GTest::gmock_main absl::strings absl::time fmt::fmt ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 1800)
  # These take minutes, for the stock controller or under a sanitizer, so they start first.
  if(name MATCHES "^(beside|stuck|core)_test$")
    set_tests_properties(${name} PROPERTIES COST 1000)
  endif()
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
