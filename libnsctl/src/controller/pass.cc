#include "controller/pass.h"

#include <fmt/core.h>

#include "controller/namespace_writer.h"
#include "controller/purge.h"

namespace nsctl::core {
namespace {

// The first delete may work from a stale cache, and the second may meet a late
// object. What survives a third is left to a later pass.
constexpr int kMaxDeletesOfAType = 3;

}  // namespace

Pass::Pass(std::shared_ptr<Sweep> sweep, Job& job, bool recheck,
           std::function<void(PassResult)> done)
    : sweep_(std::move(sweep)),
      services_(sweep_->services()),
      config_(services_.context.config),
      job_(job),
      recheck_(recheck),
      done_(std::move(done)) {}

Pass::~Pass() {
  for (const Item& item : items_) {
    if (item.state == State::kQueued || item.state == State::kDeleting)
      sweep_->UnexpectProof(item.type);
  }
}

void Pass::OnDiscovery(const absl::StatusOr<SnapshotRef>& snapshot) {
  discovered_ = true;
  findings_.discovery = snapshot;
  if (snapshot.ok()) {
    const auto& types = (*snapshot)->found.types;
    if (recheck_) {
      for (const std::string& name : *scope()) {
        if (const auto type = types.find(name); type != types.end()) Include(type->second);
      }
    } else {
      const TypeRef alias = EventsAlias(config_, **snapshot);
      for (const auto& [name, type] : types) {
        if (type != alias) Include(type);
      }
    }
  }
  Advance();
}

void Pass::Include(const TypeRef& type) {
  if (CanBeCounted(config_, *type)) {
    ++unanswered_;
    if (TierOf(config_, *type) < LastTier(config_)) ++unanswered_leading_;
  } else if (type->can_list || type->can_delete_collection) {
    Add(type);
  }
}

Pass::Item& Pass::Add(const TypeRef& type) {
  return items_.emplace_back(Item{.type = type, .tier = TierOf(config_, *type)});
}

Pass::Item* Pass::Find(const TypeRef& type) {
  const auto item = std::ranges::find(items_, type, &Item::type);
  return item == items_.end() ? nullptr : &*item;
}

void Pass::OnRead(const TypeRef& type, absl::StatusOr<Tally> tally) {
  Item* item = Find(type);
  if (item == nullptr) {
    --unanswered_;
    if (TierOf(config_, *type) < LastTier(config_)) --unanswered_leading_;
  }
  if (tally.ok() && tally->objects == 0) {
    std::erase_if(items_, [&](const Item& other) { return other.type == type; });
    const bool events = !recheck_ && type->group.empty() && type->resource == "events";
    if (const TypeRef alias = events ? EventsAlias(config_, **findings_.discovery) : nullptr) {
      Add(alias).state = State::kProving;
      sweep_->AskProof(alias, weak_from_this(), /*deleted=*/0);
    }
  } else {
    if (item == nullptr) item = &Add(type);
    if (tally.ok()) {
      Judge(*item, *std::move(tally));
    } else {
      item->state = State::kLeftOver;
      item->error.Update(text::Cannot("list " + type->Name(), tally.status()));
    }
  }
  Advance();
}

void Pass::Judge(Item& item, Tally tally) {
  item.objects = tally.objects;
  item.has_built_in_finalizers = std::ranges::any_of(
      tally.finalizers, [](const auto& entry) { return IsBuiltInFinalizer(entry.first); });
  const bool only_waiting = tally.whole && tally.held == tally.objects;
  if (!only_waiting && item.error.ok() && item.deletes < kMaxDeletesOfAType) {
    item.state = State::kFound;
    return;
  }
  item.state = State::kLeftOver;
  if (only_waiting) {
    item.error = absl::OkStatus();
  } else if (tally.terminating < tally.objects) {
    item.error.Update(absl::UnknownError(
        fmt::format("unexpected items still remain in namespace: {} for gvr: {}/{}, Resource={}",
                    name(), item.type->group, item.type->version, item.type->resource)));
  }
  item.left = std::make_unique<Tally>(std::move(tally));
}

// The tier that may be deleted now; none (-1) while an earlier one is unread.
int Pass::OpenTier() const {
  if (unanswered_leading_ > 0) return -1;
  int tier = LastTier(config_);
  for (const Item& item : items_) tier = std::min(tier, item.tier);
  return tier;
}

void Pass::Advance() {
  if (!discovered_ || concluding_) return;
  const int open = OpenTier();
  bool needs_worker = false;
  bool needs_quarantine = false;
  bool busy = unanswered_ > 0;
  for (Item& item : items_) {
    if (item.state == State::kFound && item.tier == open) {
      item.state = State::kQueued;
      sweep_->ExpectProof(item.type);
    }
    if (item.state == State::kQueued) {
      item.quarantined = services_.quarantine.types.StalledLately(*item.type);
      const auto& shift = item.quarantined ? quarantine_shift_ : shift_;
      if (shift && shift->permits) Delete(item, *shift->permits);
    }
    const bool deleting = item.state == State::kQueued || item.state == State::kDeleting;
    needs_worker = needs_worker || (deleting && !item.quarantined);
    needs_quarantine = needs_quarantine || (deleting && item.quarantined);
    busy = busy || deleting || item.state == State::kProving;
  }
  if (!needs_worker) shift_.reset();
  if (!needs_quarantine) quarantine_shift_.reset();
  if (needs_worker && !shift_) {
    shift_ = ClaimWorker(services_.crew.workers, config_.parallel_deletes);
    shift_->place_in_lineup = Join(services_.crew.lineup, name());
  }
  if (needs_quarantine && !quarantine_shift_) {
    quarantine_shift_ = ClaimWorker(services_.quarantine.workers, 1);
  }
  // A delete still on its way could hit the next namespace of this name.
  if (busy || (items_.empty() && job_.early_pods_pending)) return;
  concluding_ = true;
  conclusion_ = services_.context.clock.Schedule(Duration::zero(), [this] { Conclude(); });
}

std::unique_ptr<Pass::Shift> Pass::ClaimWorker(Semaphore& workers, int permits) {
  auto shift = std::make_unique<Shift>();
  shift->worker = workers.Acquire([this, claimed = shift.get(), permits] {
    claimed->permits = std::make_unique<Semaphore>(services_.context.clock, permits);
    Advance();
  });
  return shift;
}

int Pass::PageSize() const {
  return job_.reduced_page_size > 0 ? job_.reduced_page_size : config_.client.page_size;
}

void Pass::Delete(Item& item, Semaphore& permits) {
  item.state = State::kDeleting;
  const bool first = item.deletes++ == 0;
  purges_[item.type.get()] =
      RunPurge(services_.context, permits, services_.quarantine.types,
               {.type = item.type,
                .ns = name(),
                .objects = item.objects,
                // The cache ignores `limit`, so only for a collection that is known to be small.
                .may_be_stale = first && item.objects && job_.passes == 1,
                .release = config_.test_cluster && item.has_built_in_finalizers,
                .quarantined = item.quarantined,
                .page_size = PageSize(),
                .lane = services_.crew.delete_lane,
                .gate = services_.identity.GateFor(job_, services_.crew.lineup)},
               [this, type = item.type](absl::Status status) { OnDeleted(type, status); });
}

void Pass::OnDeleted(const TypeRef& type, const absl::Status& status) {
  purges_.erase(type.get());
  sweep_->UnexpectProof(type);
  Item& item = *Find(type);
  if (status.ok()) {
    services_.planner.Deleted(*type, item.objects.value_or(0));
  } else {
    item.error = text::Cannot("delete " + type->Name(), status);
  }
  if (absl::IsDeadlineExceeded(status)) {
    const int page = PageSize();
    job_.reduced_page_size =
        std::max<int>(1, std::min<std::int64_t>(page, item.objects.value_or(page)) / 4);
  }
  if (type->can_list) {
    item.state = State::kProving;
    sweep_->AskProof(type, weak_from_this(), item.objects.value_or(0));
  } else if (status.ok()) {
    // It cannot be read, so the delete's word is all there is.
    std::erase_if(items_, [&](const Item& other) { return other.type == type; });
  } else {
    item.state = State::kLeftOver;
  }
  Advance();
}

void Pass::Conclude() {
  // Later tiers have not had their turn, so they are not what blocks.
  const int open = OpenTier();
  for (Item& item : items_) {
    if (item.tier != open) continue;
    findings_.leftovers.push_back(
        {item.type, item.left ? std::optional(std::move(*item.left)) : std::nullopt, item.error});
  }
  if (recheck_ && findings_.discovery.ok()) {
    const bool unblocked = job_.blockage->content_pending && items_.empty();
    if (unblocked || findings_.Clean()) return End(PassOutcome::kNeedsFullPass);
  }
  if (findings_.Clean() && !services_.discovery.IsFresh(**findings_.discovery)) {
    return CheckDiscoveryAgain();
  }
  Write();
}

void Pass::CheckDiscoveryAgain() {
  const SnapshotRef swept = *findings_.discovery;
  conclusion_ =
      services_.discovery.Get(swept->ended, [this, swept](absl::StatusOr<SnapshotRef> now) {
        if (now.ok() && !std::ranges::all_of((*now)->found.types, [&](const auto& type) {
              return swept->found.types.contains(type.first);
            })) {
          return End(PassOutcome::kNeedsFullPass);
        }
        findings_.discovery = std::move(now);
        Write();
      });
}

void Pass::Write() {
  writer_permit_ = services_.crew.writers.Acquire([this] {
    const bool finalize = findings_.Clean();
    job_.finalizing = finalize;
    conclusion_ =
        WriteNamespace(services_.context, job_, ConditionsFor(findings_), finalize,
                       services_.crew.read_lane, [this, finalize](absl::StatusOr<Written> written) {
                         job_.finalizing = false;
                         if (!written.ok()) return End(PassOutcome::kBlocked, written.status());
                         if (*written == Written::kNamespaceGone)
                           return End(PassOutcome::kNamespaceGone);
                         End(finalize ? PassOutcome::kFinalized : PassOutcome::kBlocked);
                       });
  });
}

void Pass::End(PassOutcome outcome, absl::Status write_error) {
  Complete(done_, PassResult{outcome, std::move(findings_), std::move(write_error)});
}

}  // namespace nsctl::core
