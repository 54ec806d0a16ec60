#include "controller/sweep/survey.h"

#include "kube/list.h"

namespace nsctl::controller {
namespace {

using policy::Tally;
using SurveyAnswer = Notify<std::size_t, absl::StatusOr<Tally>>;

class Survey {
 public:
  Survey(kube::ApiClient& client, policy::Planner& planner, SurveyOrder order, SurveyAnswer answer,
         Done<std::int64_t> done)
      : client_(client),
        planner_(planner),
        order_(std::move(order)),
        names_(*order_.namespaces),
        answer_(std::move(answer)),
        done_(std::move(done)) {}

  void Start() {
    if (!planner_.TryClusterWide(*order_.type, std::ssize(names_), client_.clock().Now())) {
      return AskEach();
    }
    kube::ListQuery query{.path = order_.type->CollectionPath(), .priority = order_.priority};
    const std::optional<std::int64_t> budget = planner_.Budget(std::ssize(names_));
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
    Tally tally;
    Handle list;
  };

  void Count(const kube::ObjectMeta& object, std::string_view json) {
    ++seen_;
    unattributed_ = unattributed_ || object.ns.empty();
    const auto name = std::ranges::lower_bound(names_, object.ns);
    if (name == names_.end() || *name != object.ns) return;
    const auto index = static_cast<std::size_t>(name - names_.begin());
    if (order_.on_object) order_.on_object(index, object, json);
    if (order_.name_objects || object.terminating || !object.finalizers.empty()) {
      details_[index].Add(object, order_.test_cluster, order_.name_objects);
    } else {
      plain_counts_.resize(names_.size());
      ++plain_counts_[index];
    }
  }

  void OnClusterList(const absl::StatusOr<kube::PageInfo>& page) {
    auto plain_counts = std::exchange(plain_counts_, {});
    auto details = std::exchange(details_, {});
    const TimePoint now = client_.clock().Now();
    if (!page.ok()) planner_.ListFailed(*order_.type, now - started_at_, now);
    if (!page.ok() || unattributed_) return Restart();
    const bool whole = page->continue_token.empty();
    planner_.Measured(*order_.type, seen_ + (whole ? 0 : page->remaining.value_or(seen_)), now);
    if (!whole) return Restart();
    for (std::size_t index = 0; index < names_.size(); ++index) {
      auto detail = details.extract(index);
      Tally tally = detail ? std::move(detail.mapped()) : Tally();
      if (!plain_counts.empty()) tally.objects += plain_counts[index];
      tally.resource_version = page->resource_version;
      answer_(index, std::move(tally));
    }
    Finish();
  }

  void Restart() {
    if (order_.on_restart) order_.on_restart();
    AskEach();
  }

  void Finish() {
    const auto asked = static_cast<std::int64_t>(next_);
    done_(1 + asked + planner_.InRequests(seen_));
  }

  void AskEach() {
    // If it hangs in every namespace, it must not take every slot.
    if (planner_.StalledLately(*order_.type, client_.clock().Now())) {
      order_.priority.lane = kube::Lane::kStalled;
    }
    while (next_ < names_.size() && std::ssize(probes_) < order_.width) Ask(next_++);
    if (probes_.empty()) Finish();
  }

  // Whatever namespace an object claims, it counts for the one that was asked.
  void Ask(std::size_t index) {
    Probe& probe = probes_[index];
    const std::int64_t first_objects =
        order_.name_objects ? std::min<std::int64_t>(Tally::kMaxNamed, client_.config().page_size)
                            : 1;
    probe.list = kube::ListAll(
        client_,
        {.path = order_.type->CollectionPath(names_[index]),
         .limit = order_.whole ? 0 : first_objects,
         .priority = order_.priority},
        [this, &probe, index](const kube::ObjectMeta& object, std::string_view json) {
          if (order_.on_object) order_.on_object(index, object, json);
          probe.tally.Add(object, order_.test_cluster, order_.name_objects);
        },
        [this, index](absl::StatusOr<kube::PageInfo> page) {
          Tally tally = std::move(probes_.extract(index).mapped().tally);
          if (page.ok()) {
            tally.resource_version = page->resource_version;
            tally.whole = page->continue_token.empty();
            // With no word on the rest, assume that it needs paging.
            if (!tally.whole) tally.objects += page->remaining.value_or(client_.config().page_size);
            answer_(index, std::move(tally));
          } else {
            answer_(index, page.status());
          }
          AskEach();
        },
        [this, &probe](const kube::PageInfo&) { return order_.whole || probe.tally.objects == 0; });
  }

  kube::ApiClient& client_;
  policy::Planner& planner_;
  SurveyOrder order_;
  const std::vector<std::string>& names_;
  SurveyAnswer answer_;
  Done<std::int64_t> done_;

  TimePoint started_at_ = client_.clock().Now();
  std::int64_t seen_ = 0;
  // An object without a namespace could be anyone's.
  bool unattributed_ = false;
  // Most objects need only be counted, which keeps a large batch small.
  std::vector<std::uint32_t> plain_counts_;
  std::map<std::size_t, Tally> details_;
  Handle cluster_list_;

  std::size_t next_ = 0;
  std::map<std::size_t, Probe> probes_;
};

}  // namespace

Handle RunSurvey(kube::ApiClient& client, policy::Planner& planner, SurveyOrder order,
                 SurveyAnswer answer, Done<std::int64_t> done) {
  return kube::Launch<Survey>(client, planner, std::move(order), std::move(answer),
                              std::move(done));
}

}  // namespace nsctl::controller
