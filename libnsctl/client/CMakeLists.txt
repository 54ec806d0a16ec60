# Knows Kubernetes, and nothing of deleting namespaces.
nsctl_add_library(client ${public_dependencies})
configure_file(version.h.in ${NSCTL_GENERATED_INCLUDE_DIR}/nsctl/version.h @ONLY)
target_include_directories(nsctl_client PUBLIC $<BUILD_INTERFACE:${NSCTL_GENERATED_INCLUDE_DIR}>)

nsctl_add_layer(base SEES client)
# This public header is base's own, so a layer that sees no other sees it.
file(MAKE_DIRECTORY ${NSCTL_LAYERS_DIR}/base/nsctl)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/include/nsctl/text.h
  ${NSCTL_LAYERS_DIR}/base/nsctl/text.h SYMBOLIC)
nsctl_add_layer(net SEES client base)
nsctl_add_layer(kube SEES client base)
target_link_libraries(nsctl_kube PRIVATE simdjson::simdjson)
target_link_libraries(nsctl_client PRIVATE simdjson::simdjson)

# A plugin that links the library should not export its Asio.
set_target_properties(nsctl_net PROPERTIES CXX_VISIBILITY_PRESET hidden)
set_source_files_properties(src/base/boost_implementation.cc src/net/http/boost_implementation.cc
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# As fast in every build as a system's copy would be, since the simulation leans on it.
set_source_files_properties(src/base/boost_implementation.cc PROPERTIES
  COMPILE_OPTIONS "-O2;-fno-sanitize=all")

# The linker takes this object only into a host that calls nsctl::Connect.
add_library(nsctl_host_asio OBJECT src/host_asio.cc)
nsctl_configure_target(nsctl_host_asio HOST_BOOST SEES client base net)
set_target_properties(nsctl_host_asio PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
target_link_libraries(nsctl_host_asio PRIVATE ${public_dependencies} ${private_dependencies})
target_sources(nsctl_client PRIVATE $<TARGET_OBJECTS:nsctl_host_asio>)
