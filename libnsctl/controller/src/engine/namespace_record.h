// What has been learnt about one terminating namespace, to save requests. Losing any
// of it is safe (safety rule 7).
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "engine/requests.h"
#include "engine/write_queue.h"
#include "nsctl/observer.h"
#include "policy/object_counts.h"

namespace nsctl::controller {

// The namespace as last seen, which saves a read before a write.
class RememberedObject {
 public:
  // `total_bytes` is shared by all of them, and must outlive this.
  explicit RememberedObject(std::size_t& total_bytes) : total_bytes_(total_bytes) {}
  RememberedObject(const RememberedObject&) = delete;
  RememberedObject& operator=(const RememberedObject&) = delete;
  ~RememberedObject() { Forget(); }

  // Empty if it is not known.
  const std::string& json() const { return json_; }

  // Forgets it instead if it would take too much memory.
  void Remember(std::string_view json) {
    Forget();
    if (json.size() > kMaxBytes || total_bytes_ + json.size() > kMaxTotalBytes) return;
    json_ = json;
    total_bytes_ += json_.size();
  }

  void Forget() {
    total_bytes_ -= json_.size();
    std::string().swap(json_);
  }

 private:
  static constexpr std::size_t kMaxBytes = std::size_t{4} << 10;
  static constexpr std::size_t kMaxTotalBytes = std::size_t{16} << 20;

  std::size_t& total_bytes_;
  std::string json_;
};

// The Engine alone writes it. The others read it, and give back what they learn.
struct NamespaceRecord {
  NamespaceRecord(NamespaceRef its_ref, WriteQueue& writes, TimePoint now,
                  std::size_t& remembered_bytes)
      : ref(std::move(its_ref)),
        writer(writes, ref.name),
        first_seen(now),
        object(remembered_bytes) {}

  const NamespaceRef ref;
  // Its serial is in order of first sight.
  const WriteQueue::Member writer;
  const TimePoint first_seen;
  RememberedObject object;
  // Some version of it has recorded a refusal by the fence; see policy::OpensFence.
  bool fence_opened = false;
  // As of its latest version.
  policy::Haste haste = policy::Haste::kNone;
  // The highest that any caller has asked for.
  DeletePriority priority = DeletePriority::kLow;
  // When the latest consistent read that showed this UID terminating began.
  std::optional<TimePoint> confirmed_at;
  // By type, the page that timeouts have cut deletecollection down to.
  std::map<std::string, int> reduced_pages;
};

}  // namespace nsctl::controller
