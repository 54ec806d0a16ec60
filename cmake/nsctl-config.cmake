# Defines nsctl::nsctl and nsctl::fakeapiserver. They are static, so whoever
# links them links their private dependencies too.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(OpenSSL 3)
find_dependency(Boost 1.81 CONFIG COMPONENTS json)
find_dependency(absl CONFIG)
find_dependency(fmt CONFIG)
find_dependency(simdjson CONFIG)
find_dependency(yaml-cpp CONFIG)

include(${CMAKE_CURRENT_LIST_DIR}/nsctl-targets.cmake)
