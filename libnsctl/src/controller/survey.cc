#include "controller/survey.h"

#include "kube/list.h"

namespace nsctl::core {
namespace {

class Survey {
 public:
  Survey(Context& context, Planner& planner, SurveyOrder order, SurveyAnswer answer,
         SurveyDone done)
      : context_(context),
        planner_(planner),
        order_(std::move(order)),
        names_(*order_.namespaces),
        answer_(std::move(answer)),
        done_(std::move(done)) {}

  void Start() {
    if (!planner_.TryClusterWide(*order_.type, std::ssize(names_), context_.clock.Now())) {
      return AskEach();
    }
    kube::ListQuery query{.path = order_.type->CollectionPath(), .lane = order_.lane};
    const bool bounded = context_.config.sweep.planner;
    const std::int64_t budget = planner_.Budget(std::ssize(names_));
    if (bounded) query.limit = std::min<std::int64_t>(budget, context_.config.client.page_size);
    cluster_list_ = kube::ListAll(
        context_.client, std::move(query),
        [this](const kube::ObjectMeta& object, std::string_view) { Count(object); },
        [this](absl::StatusOr<kube::PageInfo> page) { OnClusterList(page); },
        [this, bounded, budget](const kube::PageInfo& page) {
          // What has been read is sunk cost, but an endless list must still end.
          return !bounded || (page.remaining.value_or(seen_) <= budget && seen_ <= 2 * budget);
        });
  }

 private:
  struct Probe {
    Tally tally;
    Handle list;
  };

  void Count(const kube::ObjectMeta& object) {
    ++seen_;
    unattributed_ = unattributed_ || object.ns.empty();
    const auto name = std::ranges::lower_bound(names_, object.ns);
    if (name == names_.end() || *name != object.ns) return;
    const auto index = static_cast<std::size_t>(name - names_.begin());
    if (object.terminating || !object.finalizers.empty()) {
      details_[index].Add(object, context_.config.test_cluster);
    } else {
      plain_counts_.resize(names_.size());
      ++plain_counts_[index];
    }
  }

  void OnClusterList(const absl::StatusOr<kube::PageInfo>& page) {
    auto plain_counts = std::exchange(plain_counts_, {});
    auto details = std::exchange(details_, {});
    const TimePoint now = context_.clock.Now();
    if (!page.ok()) planner_.list_stalls().Record(*order_.type, now - started_at_);
    if (!page.ok() || unattributed_) return AskEach();
    const bool whole = page->continue_token.empty();
    planner_.Measured(*order_.type, seen_ + (whole ? 0 : page->remaining.value_or(seen_)), now);
    if (!whole) return AskEach();
    for (std::size_t index = 0; index < names_.size(); ++index) {
      auto detail = details.extract(index);
      Tally tally = detail ? std::move(detail.mapped()) : Tally();
      if (!plain_counts.empty()) tally.objects += plain_counts[index];
      tally.resource_version = page->resource_version;
      answer_(index, std::move(tally));
    }
    Finish();
  }

  void Finish() {
    const auto asked = static_cast<std::int64_t>(next_);
    Complete(done_, 1 + asked + seen_ / context_.config.sweep.objects_per_request);
  }

  void AskEach() {
    // If it hangs in every namespace, it must not take every slot.
    if (planner_.list_stalls().StalledLately(*order_.type)) order_.lane = Lane::kBackground;
    while (next_ < names_.size() && std::ssize(probes_) < order_.width) Ask(next_++);
    if (probes_.empty()) Finish();
  }

  // Whatever namespace an object claims, it counts for the one that was asked.
  void Ask(std::size_t index) {
    Probe& probe = probes_[index];
    probe.list = kube::ListAll(
        context_.client,
        {.path = order_.type->CollectionPath(names_[index]),
         .limit = order_.count_all ? 0 : 1,
         .lane = order_.lane},
        [this, &probe](const kube::ObjectMeta& object, std::string_view) {
          probe.tally.Add(object, context_.config.test_cluster);
        },
        [this, index](absl::StatusOr<kube::PageInfo> page) {
          Tally tally = std::move(probes_.extract(index).mapped().tally);
          if (page.ok()) {
            tally.resource_version = page->resource_version;
            tally.whole = page->continue_token.empty();
            // With no word on the rest, assume that it needs paging.
            if (!tally.whole)
              tally.objects += page->remaining.value_or(context_.config.client.page_size);
            answer_(index, std::move(tally));
          } else {
            answer_(index, page.status());
          }
          AskEach();
        },
        [this, &probe](const kube::PageInfo&) {
          return order_.count_all || probe.tally.objects == 0;
        });
  }

  Context& context_;
  Planner& planner_;
  SurveyOrder order_;
  const std::vector<std::string>& names_;
  SurveyAnswer answer_;
  SurveyDone done_;

  TimePoint started_at_ = context_.clock.Now();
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

Handle RunSurvey(Context& context, Planner& planner, SurveyOrder order, SurveyAnswer answer,
                 SurveyDone done) {
  return Launch<Survey>(context, planner, std::move(order), std::move(answer), std::move(done));
}

}  // namespace nsctl::core
