// Keeps deletes away from a namespace that has reused a name (safety rule 4).
//
// No delete takes a precondition on its namespace, and a watch can lag or go silent
// unnoticed. So each waits for a consistent read that shows the namespace's UID terminating,
// and still with our finalizer. In a burst, one list vouches for many: for all that are
// terminating while they are few, and otherwise for those next in line, by name.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <vector>

#include "engine/context.h"
#include "engine/namespace_record.h"
#include "engine/sweep/terminating_query.h"
#include "kube/label_selector.h"
#include "kube/reader.h"

namespace nsctl::controller {

class UidCheck {
 public:
  struct Population {
    std::int64_t terminating = 0;
    // Those of them that send few deletes.
    std::int64_t blocked = 0;
    std::int64_t total = 0;
  };

  class Directory {
   public:
    virtual ~Directory() = default;
    virtual const NamespaceRecord* Find(std::string_view name) = 0;
    // A read that began then showed the UID that Find gives, terminating.
    virtual void OnConfirmed(std::string_view name, TimePoint began, std::string_view json) = 0;
    virtual Population Count() const = 0;
    // Each must cancel the namespace's requests.
    virtual void OnGone(std::string_view name) = 0;
    virtual void OnLeftSelector(std::string_view name) = 0;
  };

  // Which read will do.
  struct Need {
    // One that began after the list that gave the delete its UID. The object is then
    // known to be this namespace's, however late the delete lands.
    TimePoint listed_at = TimePoint::min();
    // One that began within `identity_window` of the delete's leaving.
    bool recent = false;
  };

  UidCheck(Context& context, const WriteQueue& writes, const kube::LabelSelector& selector,
           Directory& directory)
      : context_(context), writes_(writes), selector_(selector), directory_(directory) {}

  kube::Gate GateFor(const NamespaceRecord& ns, Need need, Lane lane);

  // No read so far counts as recent.
  void Invalidate() { trusted_from_ = context_.clock.Now(); }

  // Reads take so long that none is still recent when a delete could leave.
  bool too_slow() const { return too_slow_; }

 private:
  struct Waiter {
    const NamespaceRecord* ns;
    Need need;
    Lane lane;
    // A list began while it waited.
    bool listed;
    Done<absl::StatusOr<TimePoint>> verdict;
  };

  // The last moment at which a delete may leave, if it may.
  std::optional<TimePoint> Permit(const NamespaceRecord& ns, Need need) const;
  std::size_t NamesPerList() const;
  bool ListsByName() const;
  bool ListIsCheaper(Lane lane) const;
  std::vector<NameSet> NextInLine(const NamespaceRecord& asker, Lane lane) const;
  void List(const NamespaceRecord& asker, Lane lane);
  void OnListed(TimePoint began, bool succeeded);
  void Get(const NamespaceRecord& ns);
  void OnGot(const NamespaceRef& ref, TimePoint began, const kube::Reply& reply);
  // Gives each waiter the verdict, if any, that `judge` has for it.
  void Answer(const std::function<std::optional<absl::StatusOr<TimePoint>>(const Waiter&)>& judge);

  Context& context_;
  const WriteQueue& writes_;
  const kube::LabelSelector& selector_;
  Directory& directory_;
  kube::Reader reader_;
  TimePoint trusted_from_ = TimePoint::min();
  bool too_slow_ = false;
  // Each occupies one of the client's slots, so there are few.
  std::list<Waiter> waiters_;
  bool listing_ = false;
  // After a list that was no use, ask one by one for a while.
  TimePoint list_again_at_ = TimePoint::min();
  // Releases before 1.21 do not label a namespace with its name.
  TimePoint name_again_at_ = TimePoint::min();
  std::vector<Handle> lists_;
  // By UID.
  std::map<std::string, Handle> gets_;
};

}  // namespace nsctl::controller
