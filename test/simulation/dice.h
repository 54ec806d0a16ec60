// Random choices that depend on the seed alone, whatever the standard library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

#include "nsctl/connection.h"

namespace nsctl::simulation {

// Roll once a statement, or within braces: compilers differ in the order in
// which they evaluate arguments and operands.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : generator_(seed) {}

  // Both ends included.
  int Between(int low, int high) { return low + static_cast<int>(generator_() % (high - low + 1)); }
  bool OneIn(int odds) { return Between(1, odds) == 1; }

  // From zero to just under `limit`.
  Duration UpTo(Duration limit) {
    return limit > Duration::zero() ? Duration(generator_() % limit.count()) : Duration::zero();
  }

  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[generator_() % choices.size()];
  }

 private:
  std::mt19937_64 generator_;
};

}  // namespace nsctl::simulation
