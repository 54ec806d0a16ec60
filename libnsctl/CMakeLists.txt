set(public_dependencies absl::status absl::statusor Boost::headers Threads::Threads)
set(private_dependencies absl::cord absl::strings absl::time fmt::fmt OpenSSL::SSL yaml-cpp)

add_library(nsctl STATIC)
add_library(nsctl::nsctl ALIAS nsctl)
nsctl_configure_target(nsctl)
target_include_directories(nsctl PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${NSCTL_GENERATED_INCLUDE_DIR}> $<INSTALL_INTERFACE:include>)
configure_file(version.h.in ${NSCTL_GENERATED_INCLUDE_DIR}/nsctl/version.h @ONLY)
target_link_libraries(nsctl PUBLIC ${public_dependencies} PRIVATE ${private_dependencies})

# Compiles src/<layer> into nsctl. It can include only itself and the layers after SEES;
# "public" is the public headers.
function(nsctl_add_layer layer)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" SEES)
  # A folder with one link in it keeps the layer's name in each #include.
  file(MAKE_DIRECTORY ${NSCTL_LAYERS_DIR}/${layer})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/src/${layer} ${NSCTL_LAYERS_DIR}/${layer}/${layer}
    SYMBOLIC)
  nsctl_sources(sources src/${layer})
  add_library(nsctl_${layer} OBJECT ${sources})
  nsctl_configure_target(nsctl_${layer} SEES ${layer} ${arg_SEES})
  set_target_properties(nsctl_${layer} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  nsctl_unify_by_folder(nsctl_${layer})
  target_link_libraries(nsctl_${layer} PRIVATE ${public_dependencies} ${private_dependencies})
  target_sources(nsctl PRIVATE $<TARGET_OBJECTS:nsctl_${layer}>)
endfunction()

nsctl_add_layer(base SEES public)
# This public header is base's own, so a layer that sees no other sees it.
file(MAKE_DIRECTORY ${NSCTL_LAYERS_DIR}/base/nsctl)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/include/nsctl/text.h
  ${NSCTL_LAYERS_DIR}/base/nsctl/text.h SYMBOLIC)
nsctl_add_layer(net SEES public base)
nsctl_add_layer(kube SEES public base)
target_link_libraries(nsctl_kube PRIVATE simdjson::simdjson)
target_link_libraries(nsctl PRIVATE simdjson::simdjson)
nsctl_add_layer(settings SEES public base kube)
# Without the public headers there is no clock, handle or client.
nsctl_add_layer(policy SEES base kube)
nsctl_add_layer(controller SEES public base net kube policy)
nsctl_add_layer(tools SEES public base kube policy controller)
nsctl_add_layer(api SEES public base kube policy controller tools)

# A plugin that links the library should not export its Asio.
set_target_properties(nsctl_net PROPERTIES CXX_VISIBILITY_PRESET hidden)
set_source_files_properties(src/base/boost_implementation.cc src/net/http/boost_implementation.cc
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# As fast in every build as a system's copy would be, since the simulation leans on it.
set_source_files_properties(src/base/boost_implementation.cc PROPERTIES
  COMPILE_OPTIONS "-O2;-fno-sanitize=all")

# The linker takes this object only into a host that calls nsctl::Connect.
add_library(nsctl_host_asio OBJECT src/host_asio.cc)
nsctl_configure_target(nsctl_host_asio HOST_BOOST SEES public base net)
set_target_properties(nsctl_host_asio PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
target_link_libraries(nsctl_host_asio PRIVATE ${public_dependencies} ${private_dependencies})
target_sources(nsctl PRIVATE $<TARGET_OBJECTS:nsctl_host_asio>)

# A library of its own, so that only a host that wants metrics needs prometheus-cpp.
if(NSCTL_BUILD_METRICS OR NSCTL_BUILD_CLI)
  add_library(nsctl_metrics STATIC src/metrics/metrics.cc)
  add_library(nsctl::metrics ALIAS nsctl_metrics)
  nsctl_configure_target(nsctl_metrics SEES base kube)
  set_target_properties(nsctl_metrics PROPERTIES EXPORT_NAME metrics POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(nsctl_metrics PUBLIC nsctl PRIVATE absl::flat_hash_map prometheus-cpp::core)
endif()

if(NSCTL_BUILD_CLI)
  add_subdirectory(cli)
endif()
