cmake_minimum_required(VERSION 3.21)
project(nsctl VERSION 0.1.0 DESCRIPTION "Fast, safe deletion of Kubernetes namespaces" LANGUAGES CXX)

option(NSCTL_BUILD_CLI "Build the nsctl and fakeapiserver commands" ${PROJECT_IS_TOP_LEVEL})
option(NSCTL_BUILD_TESTS "Build the tests, benchmarks and examples" ${PROJECT_IS_TOP_LEVEL})
option(NSCTL_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(NSCTL_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(libnsctl)
add_subdirectory(fakeapiserver)
if(NSCTL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()
