// A coordination.k8s.io/v1 Lease. Fields that it does not know are kept.
#pragma once

#include <boost/json/value.hpp>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "nsctl/connection.h"

namespace nsctl::kube {

class Lease {
 public:
  static Lease Named(std::string_view name);
  static absl::StatusOr<Lease> Parse(std::string_view json);

  // It was read from the server.
  bool stored() const { return stored_; }
  std::string_view holder() const;
  Duration duration() const;
  bool SameRecordAs(const Lease& other) const { return spec_ == other.spec_; }

  void Claim(std::string_view identity, Duration duration, WallTime now);
  void Release(WallTime now);
  std::string Serialize() const;

 private:
  std::int64_t Number(std::string_view key) const;

  bool stored_ = false;
  boost::json::object object_;
  boost::json::object spec_;
};

}  // namespace nsctl::kube
