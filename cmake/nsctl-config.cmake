# Defines nsctl::client, nsctl::controller and nsctl::toolbox, nsctl::nsctl for all three, and
# nsctl::fakeapiserver and nsctl::bench. They are static, so whoever
# links them links their private dependencies too.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(OpenSSL 3)
find_dependency(Boost 1.81 CONFIG)
find_dependency(absl CONFIG)
find_dependency(fmt CONFIG)
find_dependency(simdjson CONFIG)
find_dependency(yaml-cpp CONFIG)

include(${CMAKE_CURRENT_LIST_DIR}/nsctl-targets.cmake)

# nsctl::metrics needs prometheus-cpp, so it is defined only for COMPONENTS metrics.
if(DEFINED nsctl_FIND_REQUIRED_metrics)
  find_package(prometheus-cpp CONFIG QUIET)
  if(prometheus-cpp_FOUND)
    include(${CMAKE_CURRENT_LIST_DIR}/nsctl-metrics-targets.cmake OPTIONAL)
  endif()
  if(TARGET nsctl::metrics)
    set(nsctl_metrics_FOUND TRUE)
  elseif(nsctl_FIND_REQUIRED_metrics)
    set(nsctl_FOUND FALSE)
    set(nsctl_NOT_FOUND_MESSAGE
      "nsctl::metrics needs prometheus-cpp, and an nsctl built with NSCTL_BUILD_METRICS or NSCTL_BUILD_CLI.")
  endif()
endif()
