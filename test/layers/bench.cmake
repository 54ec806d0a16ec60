# bench/ stands on the public headers alone, as a user's program does.
foreach(target nsctl_bench_library nsctl_bench_support nsctl_race nsctl_bench nsctl_demo)
  expect(${target} nsctl/blocking.h compiles)
  foreach(layer IN LISTS layers)
    file(GLOB_RECURSE headers RELATIVE ${src} ${src}/${layer}/*.h)
    list(GET headers 0 header)
    expect(${target} ${header} fails)
  endforeach()
endforeach()
