# Three libraries, each of which links the one before: client, controller, toolbox.
set(public_dependencies absl::status absl::statusor Boost::headers Threads::Threads)
set(private_dependencies absl::cord absl::strings absl::time fmt::fmt OpenSSL::SSL yaml-cpp)

# Makes nsctl::<name> from the current folder. Its layers give it its code.
function(nsctl_add_library name)
  add_library(nsctl_${name} STATIC)
  add_library(nsctl::${name} ALIAS nsctl_${name})
  nsctl_configure_target(nsctl_${name})
  set_target_properties(nsctl_${name} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(nsctl_${name} PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
  target_link_libraries(nsctl_${name} PUBLIC ${ARGN} PRIVATE ${private_dependencies})
endfunction()

# Compiles src/<layer> into the current folder's library. It can include only itself and what follows
# SEES: other layers, and the public headers of the libraries that are named.
function(nsctl_add_layer layer)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" SEES)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME library)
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
  target_sources(nsctl_${library} PRIVATE $<TARGET_OBJECTS:nsctl_${layer}>)
endfunction()

add_subdirectory(client)
add_subdirectory(controller)
add_subdirectory(toolbox)

add_library(nsctl INTERFACE)
add_library(nsctl::nsctl ALIAS nsctl)
target_link_libraries(nsctl INTERFACE nsctl::toolbox)

if(NSCTL_BUILD_CLI)
  add_subdirectory(cli)
endif()
