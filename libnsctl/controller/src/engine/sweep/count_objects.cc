#include "engine/sweep/count_objects.h"

#include "kube/list.h"

namespace nsctl::controller {
namespace {

using policy::ObjectCounts;
using CountAnswer = Notify<std::size_t, absl::StatusOr<ObjectCounts>>;

class ObjectCounter {
 public:
  ObjectCounter(kube::ApiClient& client, policy::Planner& planner, CountParams params,
                CountAnswer answer, Done<std::int64_t> done)
      : client_(client),
        planner_(planner),
        params_(std::move(params)),
        names_(*params_.namespaces),
        answer_(std::move(answer)),
        done_(std::move(done)) {}

  void Start() {
    const bool is_rationed = client_.limiter().IsOutOfTokens();
    const auto namespaces = std::ssize(names_);
    if (!planner_.TryClusterWide(*params_.type, namespaces, is_rationed, client_.clock().Now())) {
      return AskEach();
    }
    kube::ListQuery query{.path = params_.type->CollectionPath(), .priority = params_.priority};
    const std::optional<std::int64_t> budget =
        planner_.Budget(*params_.type, namespaces, is_rationed);
    if (budget) query.limit = std::min<std::int64_t>(*budget, client_.config().page_size);
    cluster_list_ = kube::ListAll(
        client_, std::move(query),
        [this](const kube::ObjectMeta& object, std::string_view json) { Count(object, json); },
        [this](absl::StatusOr<kube::PageInfo> page) { OnClusterList(page); },
        [this, budget](const kube::PageInfo& page) {
          // What has been read is sunk cost, but an endless list must still end.
          return !budget || (page.remaining.value_or(seen_) <= *budget && seen_ <= 2 * *budget);
        });
  }

 private:
  struct Probe {
    ObjectCounts counts;
    Handle list;
  };

  void Count(const kube::ObjectMeta& object, std::string_view json) {
    ++seen_;
    unattributed_ = unattributed_ || object.ns.empty();
    const auto name = std::ranges::lower_bound(names_, object.ns);
    if (name == names_.end() || *name != object.ns) return;
    const auto index = static_cast<std::size_t>(name - names_.begin());
    if (params_.on_object) params_.on_object(index, object, json);
    if (params_.most_named > 0 || object.terminating || !object.finalizers.empty()) {
      details_[index].Add(object, params_.haste(index), params_.most_named);
    } else {
      plain_counts_.resize(names_.size());
      ++plain_counts_[index];
    }
  }

  void OnClusterList(const absl::StatusOr<kube::PageInfo>& page) {
    auto plain_counts = std::exchange(plain_counts_, {});
    auto details = std::exchange(details_, {});
    const TimePoint now = client_.clock().Now();
    if (!page.ok()) planner_.ListFailed(*params_.type, now - started_at_, now);
    if (!page.ok() || unattributed_) return Restart();
    const bool whole = page->continue_token.empty();
    planner_.Measured(*params_.type, seen_ + (whole ? 0 : page->remaining.value_or(seen_)), now);
    if (!whole) return Restart();
    for (std::size_t index = 0; index < names_.size(); ++index) {
      auto detail = details.extract(index);
      ObjectCounts counts = detail ? std::move(detail.mapped()) : ObjectCounts();
      if (!plain_counts.empty()) counts.objects += plain_counts[index];
      counts.resource_version = page->resource_version;
      answer_(index, std::move(counts));
    }
    Finish();
  }

  void Restart() {
    if (params_.on_restart) params_.on_restart();
    AskEach();
  }

  void Finish() {
    const auto asked = static_cast<std::int64_t>(next_);
    done_(1 + asked + planner_.InRequests(seen_));
  }

  void AskEach() {
    // If it hangs in every namespace, it must not take every slot.
    if (planner_.StalledLately(*params_.type, client_.clock().Now())) {
      params_.priority.lane = kube::Lane::kStalled;
    }
    while (next_ < names_.size() && std::ssize(probes_) < params_.width) Ask(next_++);
    if (probes_.empty()) Finish();
  }

  // Whatever namespace an object claims, it counts for the one that was asked.
  void Ask(std::size_t index) {
    Probe& probe = probes_[index];
    const std::int64_t first_objects =
        std::clamp<std::int64_t>(params_.most_named, 1, client_.config().page_size);
    probe.list = kube::ListAll(
        client_,
        {.path = params_.type->CollectionPath(names_[index]),
         .limit = params_.whole ? 0 : first_objects,
         .priority = params_.priority},
        [this, &probe, index](const kube::ObjectMeta& object, std::string_view json) {
          if (params_.on_object) params_.on_object(index, object, json);
          probe.counts.Add(object, params_.haste(index), params_.most_named);
        },
        [this, index](absl::StatusOr<kube::PageInfo> page) {
          ObjectCounts counts = std::move(probes_.extract(index).mapped().counts);
          if (page.ok()) {
            counts.resource_version = page->resource_version;
            counts.whole = page->continue_token.empty();
            // With no word on the rest, assume that it needs paging.
            if (!counts.whole)
              counts.objects += page->remaining.value_or(client_.config().page_size);
            answer_(index, std::move(counts));
          } else {
            answer_(index, page.status());
          }
          AskEach();
        },
        [this, &probe](const kube::PageInfo&) {
          return params_.whole || probe.counts.objects == 0;
        });
  }

  kube::ApiClient& client_;
  policy::Planner& planner_;
  CountParams params_;
  const std::vector<std::string>& names_;
  CountAnswer answer_;
  Done<std::int64_t> done_;

  TimePoint started_at_ = client_.clock().Now();
  std::int64_t seen_ = 0;
  // An object without a namespace could be anyone's.
  bool unattributed_ = false;
  // Most objects need only be counted, which keeps a large batch small.
  std::vector<std::uint32_t> plain_counts_;
  std::map<std::size_t, ObjectCounts> details_;
  Handle cluster_list_;

  std::size_t next_ = 0;
  std::map<std::size_t, Probe> probes_;
};

}  // namespace

Handle CountObjects(kube::ApiClient& client, policy::Planner& planner, CountParams params,
                    CountAnswer answer, Done<std::int64_t> done) {
  return kube::Launch<ObjectCounter>(client, planner, std::move(params), std::move(answer),
                                     std::move(done));
}

}  // namespace nsctl::controller
