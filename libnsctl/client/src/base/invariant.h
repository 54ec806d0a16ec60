// Checks what only a bug can break, in every build: to stop loses nothing (safety rule 7), but
// to go on might.
#pragma once

#include <cstdio>
#include <cstdlib>

#define NSCTL_INVARIANT(condition) \
  ((condition) ? void() : ::nsctl::FailInvariant(#condition, __FILE__, __LINE__))

namespace nsctl {

[[noreturn]] inline void FailInvariant(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "nsctl: broken invariant at %s:%d: %s\n", file, line, condition);
  std::abort();
}

}  // namespace nsctl
