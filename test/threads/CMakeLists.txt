nsctl_add_test(threads_test nsctl::fakeapiserver)
