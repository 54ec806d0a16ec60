#include "kube/lease.h"

#include <algorithm>
#include <boost/json/serialize.hpp>

#include "kube/json_fields.h"
#include "nsctl/text.h"

namespace nsctl::kube {

Lease Lease::Named(std::string_view name) {
  Lease lease;
  lease.object_ = {{"apiVersion", "coordination.k8s.io/v1"},
                   {"kind", "Lease"},
                   {"metadata", boost::json::object{{"name", name}}}};
  return lease;
}

absl::StatusOr<Lease> Lease::Parse(std::string_view json) {
  Json value = ParseJson(json);
  // Without its resourceVersion, a write would take the lease unconditionally.
  if (TextAt(value, "/metadata/resourceVersion").empty()) {
    return absl::DataLossError("the reply is not a Lease");
  }
  Lease lease;
  lease.stored_ = true;
  lease.object_ = std::move(value.get_object());
  if (const auto* spec = lease.object_["spec"].if_object()) lease.spec_ = *spec;
  return lease;
}

std::string_view Lease::holder() const {
  const auto* holder = spec_.if_contains("holderIdentity");
  return holder != nullptr && holder->is_string() ? std::string_view(holder->get_string()) : "";
}

std::int64_t Lease::Number(std::string_view key) const {
  const auto* number = spec_.if_contains(key);
  if (number == nullptr || !number->is_int64()) return 0;
  return std::clamp<std::int64_t>(number->get_int64(), 0, INT32_MAX - 1);
}

Duration Lease::duration() const { return std::chrono::seconds(Number("leaseDurationSeconds")); }

void Lease::Claim(std::string_view identity, Duration duration, WallTime now) {
  if (holder() != identity) {
    const std::int64_t transitions = stored_ ? Number("leaseTransitions") + 1 : 0;
    spec_["leaseTransitions"] = transitions;
    spec_["holderIdentity"] = identity;
    spec_["acquireTime"] = text::FormatMicroTimestamp(now);
  }
  spec_["leaseDurationSeconds"] = std::chrono::ceil<std::chrono::seconds>(duration).count();
  spec_["renewTime"] = text::FormatMicroTimestamp(now);
}

void Lease::Release(WallTime now) {
  spec_["holderIdentity"] = "";
  spec_["leaseDurationSeconds"] = 1;
  spec_["renewTime"] = text::FormatMicroTimestamp(now);
}

std::string Lease::Serialize() const {
  boost::json::object object = object_;
  object["spec"] = spec_;
  return serialize(object);
}

}  // namespace nsctl::kube
