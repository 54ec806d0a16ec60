#include <iostream>

#include "nsctl/bench.h"

int main() {
  const auto result = nsctl::bench::Simulate({.namespaces = 10});
  std::cout << (result.ok() ? nsctl::bench::ToText(*result) : result.status().ToString());
  return result.ok() && result->findings.empty() ? 0 : 1;
}
