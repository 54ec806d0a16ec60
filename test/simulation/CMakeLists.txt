nsctl_add_test(simulation_test nsctl::fakeapiserver)
