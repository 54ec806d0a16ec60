# Shows that the build enforces the layers, by compiling an #include on each target's own path.
set(paths "")
if(NSCTL_BUILD_CLI)
  set(command nsctl_cli)
endif()
foreach(target ${command} nsctl_deletion nsctl_base nsctl_net nsctl_kube nsctl_settings nsctl_policy
    nsctl_engine delete_one_namespace nsctl_tools embed_in_io_context tune_the_controller test_on_the_fake
    nsctl_bench_library nsctl_bench_support nsctl_race nsctl_bench nsctl_demo)
  string(APPEND paths "set(${target} \"$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>\")\n")
endforeach()
file(GENERATE OUTPUT include_paths.cmake CONTENT "${paths}")
add_test(NAME layers COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_CXX_COMPILER}
  -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/check.cmake)
