nsctl_add_test(fuzz_test)
