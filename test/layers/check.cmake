cmake_minimum_required(VERSION 3.21)
include(${CMAKE_CURRENT_BINARY_DIR}/include_paths.cmake)
set(src ${ROOT}/libnsctl/*/src)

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

# No line of the files that the globs in ARGN name matches `pattern`.
function(expect_no_line pattern)
  file(GLOB_RECURSE sources ${ARGN})
  foreach(source IN LISTS sources)
    file(STRINGS ${source} lines REGEX "${pattern}")
    if(lines)
      message(SEND_ERROR "${source} has ${lines}")
    endif()
  endforeach()
endfunction()

# From the bottom up.
set(layers base net kube settings policy engine deletion tools)

function(first_header_of layer)
  file(GLOB_RECURSE headers ${src}/${layer}/*.h)
  list(GET headers 0 header)
  string(REGEX REPLACE ".*/src/" "" header ${header})
  set(header ${header} PARENT_SCOPE)
endfunction()

# The target sees the public headers and the layers given, and no others.
function(expect_to_see target)
  expect(${target} nsctl/blocking.h compiles)
  foreach(layer IN LISTS layers)
    first_header_of(${layer})
    if(layer IN_LIST ARGN)
      expect(${target} ${header} compiles)
    else()
      expect(${target} ${header} fails)
    endif()
  endforeach()
endfunction()

set(below "")
if(DEFINED nsctl_cli)
  expect_to_see(nsctl_cli base settings)
endif()
foreach(layer IN LISTS layers)
  first_header_of(${layer})
  expect(nsctl_${layer} ${header} compiles)
  foreach(target IN LISTS below ITEMS embed_in_io_context tune_the_controller test_on_the_fake)
    expect(${target} ${header} fails)
  endforeach()
  list(APPEND below nsctl_${layer})
endforeach()
expect(embed_in_io_context nsctl/controller.h compiles)

# A library sees the public headers of none that links it.
foreach(target nsctl_base nsctl_net nsctl_kube)
  expect(${target} nsctl/config.h fails)
  expect(${target} nsctl/explain.h fails)
endforeach()
foreach(target nsctl_engine nsctl_deletion nsctl_settings delete_one_namespace)
  expect(${target} nsctl/controller.h compiles)
  expect(${target} nsctl/explain.h fails)
endforeach()
expect(nsctl_tools nsctl/explain.h compiles)

# The client knows Kubernetes, and nothing of what the controller does with it.
expect_no_line("[Ff]ence|[Rr]eceipt|[Ss]weep|[Cc]ensus" ${ROOT}/libnsctl/client/*.h ${ROOT}/libnsctl/client/*.cc)

# A policy has no clock, handle or client.
foreach(header nsctl/connection.h kube/api_client.h)
  expect(nsctl_engine ${header} compiles)
  expect(nsctl_policy ${header} fails)
endforeach()

include(${CMAKE_CURRENT_LIST_DIR}/bench.cmake)

# A relative path would get around all of that.
expect_no_line("^#include.*\\.\\./" ${src}/*.h ${src}/*.cc ${ROOT}/examples/*.cc ${ROOT}/bench/*.h ${ROOT}/bench/*.cc)
# The command's folders reach each other so, but nothing outside.
expect_no_line("^#include.*\\.\\./.*/" ${ROOT}/libnsctl/cli/*.h ${ROOT}/libnsctl/cli/*.cc)
