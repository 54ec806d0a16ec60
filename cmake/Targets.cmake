# Settings shared by this project's own targets. None of them reaches a consumer.

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_CXX_EXTENSIONS OFF)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()

set(NSCTL_LAYERS_DIR ${PROJECT_BINARY_DIR}/libnsctl/layers)
set(NSCTL_GENERATED_INCLUDE_DIR ${PROJECT_BINARY_DIR}/libnsctl/include)

# Private code has Boost in a namespace of its own, so that the linker cannot mix it with a host's
# Boost of another release or other flags. The macro that renames it also reaches the paths that
# Boost computes for #include, which this link keeps valid.
set(NSCTL_RENAMED_BOOST_DIR ${PROJECT_BINARY_DIR}/renamed_boost)
get_target_property(boost_headers Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
file(MAKE_DIRECTORY ${NSCTL_RENAMED_BOOST_DIR})
file(CREATE_LINK ${boost_headers}/boost ${NSCTL_RENAMED_BOOST_DIR}/nsctl_boost SYMBOLIC)

# The target can include the private headers of the layers after SEES, and of no others. If it
# sees none, or says HOST_BOOST, it has Boost as a host program does. With OWN_BOOST it shares the
# library's copy even so, and need not compile Boost.JSON, Asio or Beast again.
function(nsctl_configure_target target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "HOST_BOOST;OWN_BOOST" "" SEES)
  if(client IN_LIST arg_SEES)
    target_include_directories(${target} PRIVATE ${NSCTL_GENERATED_INCLUDE_DIR})
  endif()
  list(TRANSFORM arg_SEES PREPEND ${NSCTL_LAYERS_DIR}/)
  list(TRANSFORM arg_SEES REPLACE ".*/(client|controller|toolbox)$"
    "${PROJECT_SOURCE_DIR}/libnsctl/\\1/include")
  target_include_directories(${target} PRIVATE ${arg_SEES})
  target_compile_features(${target} PUBLIC cxx_std_20)
  if(arg_OWN_BOOST OR (arg_SEES AND NOT arg_HOST_BOOST))
    # The two boost_implementation.cc files supply what is compiled separately.
    target_compile_definitions(${target} PRIVATE boost=nsctl_boost NSCTL_BOOST_COPY=own_boost
      BOOST_ASIO_SEPARATE_COMPILATION BOOST_BEAST_SEPARATE_COMPILATION BOOST_ASIO_DISABLE_VISIBILITY)
    target_include_directories(${target} SYSTEM PRIVATE ${NSCTL_RENAMED_BOOST_DIR})
  endif()
  # Designated initializers leave fields at their defaults on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # g++ 12 reports these falsely inside std::string, std::optional and Boost, and
    # -Wsubobject-linkage for any file that a unity build includes.
    target_compile_options(${target} PRIVATE
      -Wno-restrict -Wno-maybe-uninitialized -Wno-tsan -Wno-subobject-linkage)
  endif()
  if(NSCTL_WARNINGS_AS_ERRORS)
    target_compile_options(${target} PRIVATE -Werror)
    if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
      # libstdc++ 12's stable algorithms call a function that it has itself deprecated.
      target_compile_options(${target} PRIVATE -Wno-deprecated-declarations)
    endif()
  endif()
  if(NSCTL_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${NSCTL_SANITIZE} -fno-sanitize-recover=all)
    target_link_options(${target} PUBLIC -fsanitize=${NSCTL_SANITIZE})
  endif()
endfunction()

# Sets `variable` to the .cc files under the given folders.
function(nsctl_sources variable)
  list(TRANSFORM ARGN APPEND "/*.cc")
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# A unity build compiles each of the target's folders as one file.
function(nsctl_unify_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
