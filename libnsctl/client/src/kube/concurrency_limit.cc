#include "kube/concurrency_limit.h"

#include <cmath>
#include <functional>
#include <utility>

namespace nsctl::kube {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr std::size_t kBatch = 5;
constexpr int kShortestRound = 12;
constexpr int kRoundsBetweenDips = 48;
constexpr int kRoundsInADip = 5;
// Types come and go.
constexpr std::size_t kMostKinds = 1024;

template <typename T, typename Measure = std::identity>
auto Quantile(std::vector<T>& values, double quantile, Measure measure = {}) {
  const auto nth =
      values.begin() + static_cast<std::ptrdiff_t>(quantile * static_cast<double>(values.size()));
  std::ranges::nth_element(values, nth, {}, measure);
  return std::invoke(measure, *nth);
}

}  // namespace

void ConcurrencyLimit::Record(const Sample& sample) {
  round_trip_ = std::min(sample.latency, round_trip_.value_or(sample.latency));
  if (kinds_.size() == kMostKinds) Relearn();
  Kind& kind = kinds_[sample.kind];
  Learn(kind, sample);
  round_.push_back({&kind, sample.TimeForEach(), sample.load});
  round_objects_ += sample.objects;
  if (std::ssize(round_) >= kShortestRound && round_objects_ >= sample.load.width) EndRound();
}

void ConcurrencyLimit::Learn(Kind& kind, const Sample& sample) const {
  // A kind that is first met under load has waited in the queue that the others showed.
  const Duration waited = queue_ * std::min(sample.load.in_flight, width_) / width_;
  const Duration time = sample.TimeForEach();
  kind.batch.push_back(kind.unqueued ? time : std::max(time - waited, time / 4));
  if (kind.batch.size() < kBatch) return;
  if (kind.unqueued) {
    kind.unqueued = std::min(*kind.unqueued, Quantile(kind.batch, 0.5));
  } else {
    // The first of a burst may be the only one to find the server idle. Where many left at once,
    // none did, and the slowest write that is known is the better guess.
    kind.unqueued = std::ranges::min(kind.batch);
    if (sample.is_write && sample.load.in_flight > kNarrowest) {
      kind.unqueued = std::min(*kind.unqueued, SlowestWrite().value_or(Duration::max()));
    }
    kind.is_write = sample.is_write;
  }
  kind.batch.clear();
}

std::optional<Duration> ConcurrencyLimit::SlowestWrite() const {
  std::optional<Duration> slowest;
  for (const auto& [name, kind] : kinds_) {
    if (kind.is_write) slowest = std::max(slowest, kind.unqueued);
  }
  return slowest;
}

void ConcurrencyLimit::EndRound() {
  std::vector<Reading> round = std::exchange(round_, {});
  round_objects_ = 0;
  std::erase_if(round, [](const Reading& reading) { return !reading.kind->unqueued; });
  if (2 * std::ssize(round) < kShortestRound) return;
  const auto unqueued = [](const Reading& reading) {
    return reading.kind->unqueued.value_or(Duration::zero());
  };
  // A queue delays every request. The lower quartile passes over what delays only some: a
  // slow webhook, a cache that must catch up, a new connection's handshake.
  const Duration queue = Quantile(round, 0.25, [&](const Reading& reading) {
    return std::max(reading.latency - unqueued(reading), Duration::zero());
  });
  const Seconds base = Quantile(round, 0.5, unqueued);
  const int width = Quantile(round, 0.5, [](const Reading& one) { return one.load.width; });
  const bool limited = Quantile(round, 0.5, [](const Reading& one) { return one.load.limited; });
  const bool writes = Quantile(round, 0.5, [](const Reading& one) { return one.kind->is_write; });

  // A queue that was there from the first reply is mistaken for the server's idle time. So halve
  // the window now and then: if that costs no throughput, the measured idle time falls, and the
  // window stays narrower.
  if (limited && writes && ++busy_rounds_ % kRoundsBetweenDips == 0) {
    size_ = std::max(kNarrowest, size_ / 2);
  }
  const bool dipping = limited && writes && busy_rounds_ >= kRoundsBetweenDips &&
                       busy_rounds_ % kRoundsBetweenDips < kRoundsInADip;

  const Seconds wanted = std::clamp<Seconds>((base + queue) * kQueued / std::max(1, width),
                                             kShortestQueue, kLongestQueue);
  // What the present throughput keeps in flight when the queue is as long as it should be.
  const double fit = (base + wanted) / (base + queue + Duration(1));
  if (queue <= wanted) {
    // Far below the knee, that would widen too slowly.
    const double gain = std::max(fit, std::sqrt(wanted / 2 / Seconds(queue + Duration(1))));
    if (limited && width <= size_ && !dipping)
      size_ = std::max(size_, static_cast<int>(std::ceil(width * std::min(gain, 2.0))));
  } else if (!writes) {
    // Reads wait for the apiserver's cache, however few they are.
    return;
  } else if (width <= kNarrowest) {
    // That queue is not ours: the route has grown longer, or others keep the server busy.
    return Relearn();
  } else if (2 * width >= size_) {
    size_ = std::clamp(static_cast<int>(width * fit), std::max(kNarrowest, size_ * 3 / 4), size_);
  }
  queue_ = queue;
  width_ = std::max(1, width);
}

void ConcurrencyLimit::Relearn() {
  round_.clear();
  kinds_.clear();
  queue_ = Duration::zero();
}

}  // namespace nsctl::kube
