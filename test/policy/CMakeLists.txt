nsctl_add_test(policy_test)
