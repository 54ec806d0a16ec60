#include "engine/sweep/uid_check.h"

namespace nsctl::controller {
namespace {

// For the apiserver, passing over this many objects costs as much as returning one.
constexpr std::int64_t kSkippedPerReturned = 10;
// Of one namespace.
constexpr double kTypicalDeletes = 8;
constexpr std::size_t kMostLists = 8;
constexpr Duration kUnnamedSpell = std::chrono::minutes(5);

}  // namespace

kube::Gate UidCheck::GateFor(const NamespaceRecord& ns, Need need, Lane lane) {
  return [this, &ns, need, lane](kube::Verdict verdict) {
    const std::optional<TimePoint> permit = Permit(ns, need);
    // Starting halfway through the window, the list is back before anyone has to wait for it.
    // But a server with a single seat would refuse it, or the delete beside it.
    const Duration lead =
        context_.limiter.window() > 1 ? context_.config.identity_window / 2 : Duration::zero();
    const bool ageing = permit < context_.clock.Now() + lead;
    const bool lists = !listing_ && ageing && ListIsCheaper(lane);
    if (lists) List(ns, lane);
    if (permit) {
      verdict(*permit);
      return Handle();
    }
    if (!listing_) Get(ns);
    const auto place =
        waiters_.insert(waiters_.end(), {&ns, need, lane, lists, std::move(verdict)});
    return Handle([this, place] { waiters_.erase(place); });
  };
}

std::optional<TimePoint> UidCheck::Permit(const NamespaceRecord& ns, Need need) const {
  if (!ns.confirmed_at || *ns.confirmed_at < need.listed_at) return std::nullopt;
  if (!need.recent) return TimePoint::max();
  const TimePoint expiry = *ns.confirmed_at + context_.config.identity_window;
  if (*ns.confirmed_at < trusted_from_ || context_.clock.Now() > expiry) return std::nullopt;
  return expiry;
}

std::size_t UidCheck::NamesPerList() const {
  return std::min<std::size_t>(NameSet::kMaxNames, context_.config.client.page_size);
}

bool UidCheck::ListsByName() const {
  return std::cmp_greater(directory_.Count().terminating, NamesPerList()) &&
         context_.clock.Now() >= name_again_at_;
}

bool UidCheck::ListIsCheaper(Lane lane) const {
  if (context_.clock.Now() < list_again_at_) return false;
  const ControllerConfig& config = context_.config;
  const Population population = directory_.Count();
  const std::int64_t scan = population.total / config.sweep.objects_per_request;
  if (!ListsByName()) {
    return 1 + scan < std::min(population.terminating - population.blocked,
                               std::int64_t{2} * writes_.workers());
  }
  // Only so many namespaces get to write before the next list.
  const auto cost = static_cast<std::size_t>(1 + scan / kSkippedPerReturned);
  const double turns = std::min<double>(NamesPerList(), config.client.qps / kTypicalDeletes);
  return static_cast<double>(cost) < turns && cost < writes_.Upcoming(lane, cost + 1).size();
}

// A wide window gets through the names of one list before a second could be back.
std::vector<NameSet> UidCheck::NextInLine(const NamespaceRecord& asker, Lane lane) const {
  const std::size_t per_list = NamesPerList();
  const std::size_t lists =
      std::clamp<std::size_t>(2 * writes_.workers() / per_list, 1, kMostLists);
  std::vector<NameSet> sets(1);
  std::set<std::string_view> named;
  const auto add = [&](std::string_view name) {
    if (!named.insert(name).second) return;
    if (sets.back().names().size() < per_list && sets.back().Add(name)) return;
    if (sets.size() < lists) sets.emplace_back().Add(name);
  };
  add(asker.ref.name);
  for (const Waiter& waiter : waiters_) add(waiter.ns->ref.name);
  std::ranges::for_each(writes_.Upcoming(lane, lists * per_list), add);
  return sets;
}

void UidCheck::List(const NamespaceRecord& asker, Lane lane) {
  listing_ = true;
  const TimePoint began = context_.clock.Now();
  const bool by_name = ListsByName();
  const std::vector<NameSet> sets = by_name ? NextInLine(asker, lane) : std::vector<NameSet>(1);
  for (Waiter& waiter : waiters_) waiter.listed = true;
  struct Progress {
    std::size_t unanswered = 0;
    bool found_any = false;
    bool succeeded = true;
  };
  const auto progress = std::make_shared<Progress>(Progress{.unanswered = sets.size()});
  lists_.clear();
  for (const NameSet& names : sets) {
    lists_.push_back(kube::ListAll(
        context_.client, TerminatingQuery(names, context_.config.namespace_selector),
        [this, began, progress](const kube::ObjectMeta& meta, std::string_view json) {
          progress->found_any = true;
          const NamespaceRecord* const ns = directory_.Find(meta.name);
          if (ns != nullptr && ns->ref.uid == meta.uid && meta.terminating &&
              reader_.HasKubernetesFinalizer(json)) {
            directory_.OnConfirmed(meta.name, began, json);
          }
        },
        [this, began, by_name, progress](const absl::StatusOr<kube::PageInfo>& page) {
          progress->succeeded = progress->succeeded && page.ok();
          if (--progress->unanswered > 0) return;
          if (by_name && progress->succeeded && !progress->found_any) {
            name_again_at_ = began + kUnnamedSpell;
          }
          OnListed(began, progress->succeeded);
        }));
  }
}

void UidCheck::OnListed(TimePoint began, bool succeeded) {
  listing_ = false;
  const Duration window = context_.config.identity_window;
  const TimePoint now = context_.clock.Now();
  if (!succeeded || now - began > window / 2) {
    list_again_at_ = now + 10 * std::max(now - began, window / 2);
  } else {
    too_slow_ = false;
  }
  Answer([this](const Waiter& waiter) { return Permit(*waiter.ns, waiter.need); });
  for (const Waiter& waiter : waiters_) {
    if (waiter.verdict && waiter.listed) Get(*waiter.ns);
  }
  // Those that came after the list began can share the next one.
  for (const Waiter& waiter : waiters_) {
    if (!waiter.verdict || waiter.listed || gets_.contains(waiter.ns->ref.uid)) continue;
    if (ListIsCheaper(waiter.lane)) return List(*waiter.ns, waiter.lane);
    Get(*waiter.ns);
  }
}

void UidCheck::Get(const NamespaceRecord& ns) {
  if (gets_.contains(ns.ref.uid)) return;
  // Timed from the send, so that a wait for the rate limiter does not age it.
  auto began = std::make_shared<TimePoint>();
  kube::Call call{.request = {.target = kube::NamespacePath(ns.ref.name)},
                  .priority = {Lane::kUrgent},
                  .gate = [this, began](const kube::Verdict& verdict) {
                    *began = context_.clock.Now();
                    verdict(TimePoint::max());
                    return Handle();
                  }};
  gets_[ns.ref.uid] = context_.client.Send(
      std::move(call),
      [this, ref = ns.ref, began](const kube::Reply& reply) { OnGot(ref, *began, reply); });
}

void UidCheck::OnGot(const NamespaceRef& ref, TimePoint began, const kube::Reply& reply) {
  gets_.erase(ref.uid);
  const NamespaceRecord* const ns = directory_.Find(ref.name);
  if (ns == nullptr || ns->ref.uid != ref.uid) return;
  const auto meta = reply.status.ok() ? reader_.Object(reply.body) : reply.status;
  if (meta.ok() && !selector_.Matches(reader_.Namespace(reply.body).labels)) {
    return directory_.OnLeftSelector(ref.name);
  }
  if (kube::SaysObjectIsGone(reply) ||
      (meta.ok() && (meta->uid != ref.uid || !reader_.HasKubernetesFinalizer(reply.body)))) {
    return directory_.OnGone(ref.name);
  }
  const bool confirmed = meta.ok() && meta->terminating;
  std::string problem = meta.ok() ? "it has no deletionTimestamp" : MessageOf(meta.status());
  if (confirmed) {
    directory_.OnConfirmed(ref.name, began, reply.body);
    too_slow_ = context_.clock.Now() - began > context_.config.identity_window * 3 / 4;
    problem = "reading it took longer than identity_window";
  }
  bool outdated = false;
  Answer([&](const Waiter& waiter) -> std::optional<absl::StatusOr<TimePoint>> {
    if (waiter.ns != ns) return std::nullopt;
    if (const auto permit = confirmed ? Permit(*ns, waiter.need) : std::nullopt) return *permit;
    if (confirmed && (began < waiter.need.listed_at || began < trusted_from_)) {
      outdated = true;
      return std::nullopt;
    }
    return absl::UnavailableError("cannot confirm that the namespace is terminating: " + problem);
  });
  if (outdated && directory_.Find(ref.name) == ns) Get(*ns);
}

void UidCheck::Answer(
    const std::function<std::optional<absl::StatusOr<TimePoint>>(const Waiter&)>& judge) {
  // A verdict can remove any waiter, so the search starts over after each.
  for (auto next = waiters_.begin(); next != waiters_.end();) {
    auto verdict = next->verdict ? judge(*next) : std::nullopt;
    if (!verdict) {
      ++next;
      continue;
    }
    next->verdict(*std::move(verdict));
    next = waiters_.begin();
  }
}

}  // namespace nsctl::controller
