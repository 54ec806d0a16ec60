# Links the command statically, and changes nothing in how it is compiled. A shared library is
# replaced by the archive beside it, or else by the one in NSCTL_STATIC_ARCHIVES.
get_directory_property(imported IMPORTED_TARGETS)
foreach(target IN LISTS imported)
  get_target_property(type ${target} TYPE)
  if(NOT type MATCHES "SHARED_LIBRARY|UNKNOWN_LIBRARY")
    continue()
  endif()
  get_target_property(shared ${target} LOCATION)
  cmake_path(GET shared PARENT_PATH folder)
  cmake_path(GET shared STEM name)
  set(archive ${folder}/${name}.a)
  if(NOT EXISTS ${archive})
    set(archive ${NSCTL_STATIC_ARCHIVES}/${name}.a)
  endif()
  set_target_properties(${target} PROPERTIES
    IMPORTED_CONFIGURATIONS "" IMPORTED_LOCATION ${archive} IMPORTED_LOCATION_RELEASE ${archive})
endforeach()

add_library(nsctl_self_contained OBJECT ${CMAKE_CURRENT_LIST_DIR}/self_contained.cc)
nsctl_configure_target(nsctl_self_contained)
target_link_libraries(nsctl_self_contained PRIVATE OpenSSL::Crypto)
target_link_libraries(nsctl_cli PRIVATE nsctl_self_contained)
set_target_properties(nsctl_cli PROPERTIES SKIP_BUILD_RPATH ON)
# ./dev release takes the third-party notices from the list of inputs.
target_link_options(nsctl_cli PRIVATE
  -static-pie LINKER:--dependency-file=${PROJECT_BINARY_DIR}/link-inputs.d)
