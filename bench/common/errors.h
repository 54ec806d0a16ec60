// Benchmarks fail by exception. The public calls turn each into a status.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "absl/status/statusor.h"

namespace nsctl::bench {

// The options, the shape or a saved result.
struct BadInput : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Interrupted : std::runtime_error {
  Interrupted() : std::runtime_error("interrupted") {}
};

template <typename Error = std::runtime_error>
void Must(const absl::Status& status) {
  if (!status.ok()) throw Error(std::string(status.message()));
}

template <typename Error = std::runtime_error, typename Value>
Value Must(absl::StatusOr<Value> result) {
  Must<Error>(result.status());
  return *std::move(result);
}

// For a public call.
template <typename Work>
auto StatusOrResultOf(const Work& work) -> absl::StatusOr<decltype(work())> {
  try {
    return work();
  } catch (const BadInput& error) {
    return absl::InvalidArgumentError(error.what());
  } catch (const Interrupted& error) {
    return absl::CancelledError(error.what());
  } catch (const std::exception& error) {
    return absl::AbortedError(error.what());
  }
}

}  // namespace nsctl::bench
