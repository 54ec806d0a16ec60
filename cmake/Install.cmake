# `cmake --install` and CPack. The component "command" is the nsctl program;
# "library" is everything that another program builds on.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/nsctl)
set(generated ${PROJECT_BINARY_DIR}/package)

set_target_properties(fakeapiserver PROPERTIES OUTPUT_NAME nsctl_fakeapiserver)
install(TARGETS nsctl nsctl_client nsctl_controller nsctl_toolbox fakeapiserver nsctl_bench_library
  EXPORT nsctl-targets
  ARCHIVE COMPONENT library INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY
  libnsctl/client/include/ libnsctl/controller/include/ libnsctl/toolbox/include/
  fakeapiserver/include/ bench/include/ ${NSCTL_GENERATED_INCLUDE_DIR}/
  TYPE INCLUDE COMPONENT library)

install(EXPORT nsctl-targets NAMESPACE nsctl:: DESTINATION ${package_dir} COMPONENT library)
# What the manual shows keeps working, so any later release will do. CHANGELOG.md has the exceptions.
write_basic_package_version_file(${generated}/nsctl-config-version.cmake
  COMPATIBILITY AnyNewerVersion)
install(FILES cmake/nsctl-config.cmake ${generated}/nsctl-config-version.cmake
  DESTINATION ${package_dir} COMPONENT library)

# Paths are relative to the .pc file, so that `cmake --install --prefix` and CPack can move it.
set(pc_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${pc_dir}
  OUTPUT_VARIABLE pc_to_includedir)
set(pc_names nsctl nsctl-client nsctl-controller nsctl-toolbox nsctl-fakeapiserver nsctl-bench)
# Exported apart, so that only a host that asks for it needs prometheus-cpp.
if(TARGET nsctl_metrics)
  install(TARGETS nsctl_metrics EXPORT nsctl-metrics-targets ARCHIVE COMPONENT library)
  install(EXPORT nsctl-metrics-targets NAMESPACE nsctl:: DESTINATION ${package_dir} COMPONENT library)
  list(APPEND pc_names nsctl-metrics)
endif()
foreach(name IN LISTS pc_names)
  configure_file(cmake/${name}.pc.in ${generated}/${name}.pc @ONLY)
  install(FILES ${generated}/${name}.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT library)
endforeach()

if(NSCTL_BUILD_CLI)
  install(TARGETS nsctl_cli RUNTIME COMPONENT command)
  install(TARGETS fakeapiserver_cli RUNTIME COMPONENT library)
  # kubectl finds its plugins by this name.
  file(CREATE_LINK nsctl ${generated}/kubectl-nsctl SYMBOLIC)
  install(FILES ${generated}/kubectl-nsctl TYPE BIN COMPONENT command)
  install(DIRECTORY examples/deploy examples/deploy-as-stock TYPE DOC COMPONENT command)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The nsctl project" CACHE STRING "Maintainer of the .deb files")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEB_COMPONENT_INSTALL ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_COMMAND_PACKAGE_NAME nsctl)
  set(CPACK_DEBIAN_COMMAND_PACKAGE_SECTION admin)
  set(CPACK_DEBIAN_COMMAND_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_COMMAND_PACKAGE_RECOMMENDS ca-certificates)
  set(CPACK_DEBIAN_COMMAND_DESCRIPTION "The nsctl command, which is also a kubectl plugin.")
  set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libnsctl-dev)
  set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
  # nsctl/asio.h needs the Boost that this build has.
  string(JOIN ", " CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS libabsl-dev
    libboost${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR}-dev
    libfmt-dev libsimdjson-dev libssl-dev libyaml-cpp-dev)
  set(CPACK_DEBIAN_LIBRARY_PACKAGE_SUGGESTS prometheus-cpp-dev)
  set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "Headers and static libraries of nsctl and its fake apiserver.")
  include(CPack)
endif()
