# bench/ drives nsctl through the public headers, as a user's program does.
expect_to_see(nsctl_bench_library base settings)
foreach(target nsctl_bench_support nsctl_race nsctl_bench nsctl_demo)
  expect_to_see(${target})
endforeach()
