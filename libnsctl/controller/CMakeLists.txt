# Empties terminating namespaces and finalizes them.
nsctl_add_library(controller nsctl::client)

# Without the public headers there is no clock, handle or client.
nsctl_add_layer(policy SEES base kube)
nsctl_add_layer(engine SEES client controller base kube policy)
nsctl_add_layer(deletion SEES client controller base kube policy engine)
nsctl_add_layer(settings SEES client controller base kube)

# A library of its own, so that only a host that wants metrics needs prometheus-cpp.
if(NSCTL_BUILD_METRICS OR NSCTL_BUILD_CLI)
  add_library(nsctl_metrics STATIC src/metrics/metrics.cc)
  add_library(nsctl::metrics ALIAS nsctl_metrics)
  nsctl_configure_target(nsctl_metrics SEES base kube)
  set_target_properties(nsctl_metrics PROPERTIES EXPORT_NAME metrics POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(nsctl_metrics
    PUBLIC nsctl::controller PRIVATE absl::flat_hash_map prometheus-cpp::core)
endif()
