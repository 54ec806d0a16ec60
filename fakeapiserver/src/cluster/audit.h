// Holds a namespace controller to the safety rules, by what is really stored.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "api/api_request.h"
#include "types/catalog.h"

namespace nsctl::fake {

class Cluster;

class Audit {
 public:
  explicit Audit(const Cluster& cluster) : cluster_(cluster) {}

  // From now on, remembers which names have been used.
  void Enable() { enabled_ = true; }
  void NamespaceDeleted(const Object& ns);
  void NamespaceRemoved(const std::string& name);

  // A create that was admitted earlier is being stored only now.
  void CreateLanded(const Object& object, const ObjectPtr& admitted_in);
  // `ns` is null if the name is free.
  void NamespaceRead(const ApiRequest& request, const ObjectPtr& ns);

  // Once for a deletecollection, even if it finds nothing. One that is `fenced` can do no harm
  // but to the objects that the fence lets it hit.
  void BeforeDeleteCollection(const ApiRequest& request, const Type& type, bool fenced);
  // For each object that a delete is about to hit.
  void BeforeDelete(const ApiRequest& request, const Type& type, const Object& object, bool by_uid,
                    bool fenced);
  void AfterUpdate(const ApiRequest& request, const Type& type, const Object& before,
                   const Object& after, const json::object& sent,
                   std::optional<TimePoint> terminating_since);

  const std::vector<Violation>& violations() const { return violations_; }

 private:
  struct Finalized {
    std::uint64_t serial = 0;
    std::string client;
  };

  bool CheckPlace(const ApiRequest& request, const Type& type);
  bool PodRemains(const ApiRequest& request, const Type& type) const;
  bool MayClearEarly(const ApiRequest& request, const Type& type) const;
  bool HoldsForeignFinalizer(const std::string& ns) const;
  // Whether any object that was there when the namespace was deleted passes `test`.
  bool AnyFromBefore(const Collection& collection, const std::string& ns,
                     const std::function<bool(const Object&)>& test) const;
  void CheckNeighboursDelete(const ApiRequest& request, const Object& ns);
  std::int64_t CountProvable(const ApiRequest& request, const Collection& collection,
                             const std::string& ns, TimePoint terminating_since) const;
  void CheckFinalize(const ApiRequest& request, TimePoint terminating_since);
  void CheckKeptFields(const ApiRequest& request, const json::object& before,
                       const json::object& after);
  bool WasMeantForLastLife(const ApiRequest& request) const;
  void ReportLiveNamespace(const ApiRequest& request, const std::string& name);
  void Report(int rule, const ApiRequest& request, std::string_view what);

  const Cluster& cluster_;
  bool enabled_ = false;
  std::map<std::string, TimePoint> freed_at_;
  // By name, the revision at which each terminating namespace was deleted.
  std::map<std::string, std::uint64_t> deleted_at_;
  // By name, the last namespace that an audited client finalized.
  std::map<std::string, Finalized> finalized_;
  // By serial, when each slow create landed.
  std::map<std::uint64_t, TimePoint> landed_;
  // For the same objects, the serial of the namespace that admitted them.
  std::map<std::uint64_t, std::uint64_t> admitted_in_;
  std::vector<Violation> violations_;
};

}  // namespace nsctl::fake
