nsctl_add_test(core_test nsctl::fakeapiserver)
