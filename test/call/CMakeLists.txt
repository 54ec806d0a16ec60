nsctl_add_test(call_test nsctl::fakeapiserver)
