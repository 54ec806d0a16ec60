cmake_minimum_required(VERSION 3.21)
include(${CMAKE_CURRENT_BINARY_DIR}/include_paths.cmake)
set(src ${ROOT}/libnsctl/src)

# `expected` is "compiles", or "fails" for want of a header.
function(expect target header expected)
  file(WRITE probe.cc "#include \"${header}\"\n")
  list(REMOVE_ITEM ${target} "")
  list(TRANSFORM ${target} PREPEND -I OUTPUT_VARIABLE flags)
  execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C ${COMPILER} -std=c++20 -M ${flags} probe.cc
    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE errors)
  if(NOT failed)
    set(outcome compiles)
  elseif(errors MATCHES "No such file|file not found")
    set(outcome fails)
  endif()
  if(NOT outcome STREQUAL expected)
    message(SEND_ERROR "expected that including ${header} in ${target} ${expected}\n${errors}")
  endif()
endfunction()

# From the bottom up.
set(layers base net kube settings policy controller tools)
set(below "")
foreach(layer IN LISTS layers)
  file(GLOB_RECURSE headers RELATIVE ${src} ${src}/${layer}/*.h)
  list(GET headers 0 header)
  expect(nsctl_${layer} ${header} compiles)
  foreach(target IN LISTS below ITEMS embed_in_io_context tune_the_controller test_on_the_fake)
    expect(${target} ${header} fails)
  endforeach()
  list(APPEND below nsctl_${layer})
endforeach()
expect(embed_in_io_context nsctl/controller.h compiles)

# A policy has no clock, handle or client.
foreach(header nsctl/connection.h kube/api_client.h)
  expect(nsctl_controller ${header} compiles)
  expect(nsctl_policy ${header} fails)
endforeach()

include(${CMAKE_CURRENT_LIST_DIR}/bench.cmake)

# A relative path would get around all of that.
file(GLOB_RECURSE sources ${src}/*.h ${src}/*.cc ${ROOT}/examples/*.cc ${ROOT}/bench/*.h ${ROOT}/bench/*.cc)
foreach(source IN LISTS sources)
  file(STRINGS ${source} escapes REGEX "^#include.*\\.\\./")
  if(escapes)
    message(SEND_ERROR "${source} has ${escapes}")
  endif()
endforeach()
