// Holds a namespace controller to the safety rules, by what is really stored.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "call.h"
#include "catalog.h"

namespace nsctl::fake {

class Cluster;

class Audit {
 public:
  explicit Audit(const Cluster& cluster) : cluster_(cluster) {}

  // From now on, remembers which names have been used.
  void Enable() { enabled_ = true; }
  void NamespaceRemoved(const std::string& name);

  // Each does nothing unless the call's client is audited.
  void BeforeDelete(const Call& call, const Type& type);
  void AfterUpdate(const Call& call, const Type& type, const Object& before, const Object& after,
                   const json::object& sent, std::optional<TimePoint> terminating_since);

  const std::vector<Violation>& violations() const { return violations_; }

 private:
  void CheckFinalize(const Call& call, TimePoint terminating_since);
  void CheckKeptFields(const Call& call, const json::object& before, const json::object& after);
  void ReportLiveNamespace(const Call& call, const std::string& name);
  void Report(int rule, const Call& call, std::string_view what);

  const Cluster& cluster_;
  bool enabled_ = false;
  std::set<std::string> earlier_names_;
  std::vector<Violation> violations_;
};

}  // namespace nsctl::fake
