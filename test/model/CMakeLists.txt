add_test(NAME fence_model COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check)
