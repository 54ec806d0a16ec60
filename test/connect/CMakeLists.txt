nsctl_add_test(connect_test nsctl_test_support OpenSSL::SSL yaml-cpp)
