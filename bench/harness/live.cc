// Each contender gets namespaces of its own on the user's cluster.
#include <algorithm>
#include <exception>
#include <mutex>
#include <utility>

#include "arena/arena.h"
#include "common/errors.h"
#include "fmt/format.h"
#include "harness/live_namespaces.h"
#include "harness/venues.h"
#include "nsctl/controller.h"
#include "nsctl/text.h"

namespace nsctl::bench {
namespace {

// nsctl on a thread and a connection of its own, limited to the selected namespaces.
class TestedController final : private Observer {
 public:
  struct Seen {
    std::int64_t requests = 0;
    std::int64_t finalized = 0;
    // Why it is leaving namespaces to the stock controller, and the cures.
    std::string left_to_stock;
    absl::Status stopped;
  };

  TestedController(const ClusterConfig& cluster, ControllerConfig config, std::string selector) {
    config.namespace_selector = std::move(selector);
    controller_ = Must(Controller::Start(cluster, config, this));
  }

  Seen seen() const {
    const std::lock_guard lock(mutex_);
    return seen_;
  }

 private:
  void OnRequestFinished(const RequestFinished& /*event*/) override {
    const std::lock_guard lock(mutex_);
    ++seen_.requests;
  }
  void OnBlocked(const Blocked& event) override {
    const std::lock_guard lock(mutex_);
    if (event.reason == BlockReason::kLeftToStock) seen_.left_to_stock = event.message;
  }
  void OnFinished(const Finished& event) override {
    if (event.outcome != Outcome::kFinalized) return;
    const std::lock_guard lock(mutex_);
    ++seen_.finalized;
    // It has grounds now, as after its one wait for a stock controller that does not exist.
    seen_.left_to_stock.clear();
  }
  void OnStopped(const absl::Status& status) override {
    const std::lock_guard lock(mutex_);
    seen_.stopped = status;
  }

  mutable std::mutex mutex_;
  Seen seen_;
  std::unique_ptr<Controller> controller_;
};

// Whoever may create namespaces but not finish them would leave them behind.
void RequireRights(Client& client, bool must_finalize) {
  const auto require = [&](const char* verb, std::string_view subresource = "") {
    const boost::json::object attributes = {
        {"verb", verb}, {"resource", "namespaces"}, {"subresource", subresource}};
    const Reply reply = client.Send(
        JsonRequest(Method::kPost, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                    {{"apiVersion", "authorization.k8s.io/v1"},
                     {"kind", "SelfSubjectAccessReview"},
                     {"spec", boost::json::object{{"resourceAttributes", attributes}}}}));
    if (!reply.ok()) throw std::runtime_error("cannot check permissions: " + ErrorText(reply));
    if (reply.Json().at_pointer("/status/allowed") != true) {
      throw std::runtime_error(fmt::format("this login may not {} namespaces{}{}", verb,
                                           subresource.empty() ? "" : "/", subresource));
    }
  };
  for (const char* verb : {"create", "delete", "list", "watch"}) require(verb);
  if (must_finalize) require("update", "finalize");
}

void ThrowIfInterrupted(const Options& options) {
  if (options.interrupted()) throw Interrupted();
}

// Notes each tenth of the namespaces as it goes, and a silence that should worry the user.
void AwaitWithNotes(Client& client, const Arena& arena, Duration hold, const Options& options,
                    const LiveNamespaces& namespaces, const std::string& contender) {
  const std::size_t count = arena.deletions().size();
  const Duration worrying = hold + std::min<Duration>(options.timeout, std::chrono::seconds(45));
  while (arena.gone() < count) {
    const std::size_t before = arena.gone();
    const auto one_went = [&] { return arena.gone() > before; };
    if (!client.RunUntil(one_went, worrying)) {
      options.on_note(fmt::format("{}: none has gone for a while; try `nsctl explain -l {}`",
                                  contender, namespaces.Selector()));
      if (!client.RunUntil(one_went, std::max(options.timeout - worrying, Duration::zero())))
        return;
    }
    if (arena.gone() * 10 / count > before * 10 / count)
      options.on_note(fmt::format("{}: {} of {} gone", contender, arena.gone(), count));
  }
}

Result::Run TimeOnCluster(const ClusterConfig& cluster, const Shape& shape,
                          const std::string& contender, const Options& options,
                          const LiveNamespaces& namespaces) {
  std::optional<TestedController> ours;
  const auto loop = Must<BadInput>(EventLoop::Open(cluster));
  Client client(*loop, [&] {
    ThrowIfInterrupted(options);
    if (const absl::Status stopped = ours ? ours->seen().stopped : absl::OkStatus(); !stopped.ok())
      throw std::runtime_error("nsctl stopped: " + std::string(stopped.message()));
  });
  options.on_note(fmt::format("{}: creating {} namespaces labelled {}", contender,
                              options.namespaces, namespaces.Selector()));
  namespaces.Create(client);
  if (contender == "nsctl") ours.emplace(cluster, options.controller, namespaces.Selector());
  const Duration hold = ours ? options.controller.hold : ControllerConfig().hold;

  // What a controller does only once falls in this time, and an absent one shows early. nsctl may
  // take a minute to be sure that no stock controller runs.
  {
    const Duration patience =
        hold + std::min<Duration>(options.timeout, std::chrono::minutes(ours ? 2 : 1));
    Arena warm_up(client);
    warm_up.Delete({namespaces.WarmUp()});
    if (!warm_up.AwaitGone(patience)) {
      return {
          .figures = {{"unfinished_namespaces", options.namespaces}},
          .note = fmt::format(
              "an empty namespace did not go in {}; {}", text::FormatDuration(patience),
              ours ? "`nsctl check` may say why" : "does the cluster run a namespace controller?")};
    }
  }

  shape.Fill(client, namespaces.timed());
  options.on_note(contender + ": deleting them");
  Arena arena(client);
  const std::int64_t requests_before = ours ? ours->seen().requests : 0;
  arena.Delete(namespaces.timed(), options.rate);
  AwaitWithNotes(client, arena, hold, options, namespaces, contender);
  if (!ours) return arena.Measure();
  const TestedController::Seen seen = ours->seen();
  Result::Run run = arena.Measure(seen.requests - requests_before);
  if (!seen.left_to_stock.empty()) {
    run.note = "its namespaces were " + seen.left_to_stock;
  } else if (seen.finalized == 0 && arena.gone() > 0) {
    // They went before nsctl could say whether it would have finalized them.
    run.note =
        "the stock controller finalized all its namespaces. They are left to it unless the cluster "
        "is "
        "fenced (`nsctl fence --apply`) or nsctl has --guard-reused-names=false";
  }
  return run;
}

}  // namespace

Shape ShapeOnCluster(const ClusterConfig& cluster, std::vector<Manifest> manifests,
                     const Options& options) {
  const auto loop = Must<BadInput>(EventLoop::Open(cluster));
  Client client(*loop, [&] { ThrowIfInterrupted(options); });
  RequireRights(client, std::ranges::count(options.contenders, "nsctl") > 0);
  return ResolveShape(client, std::move(manifests),
                      "a live run installs no CRD, so the cluster must serve it already");
}

Result::Run RaceOnCluster(const ClusterConfig& cluster, const Shape& shape,
                          const std::string& contender, const Options& options) {
  const LiveNamespaces namespaces(cluster, options);
  Result::Run run;
  std::exception_ptr failure;
  try {
    run = TimeOnCluster(cluster, shape, contender, options, namespaces);
  } catch (const std::exception& error) {
    options.on_note(fmt::format("{}: {}; cleaning up", contender, error.what()));
    failure = std::current_exception();
  }
  namespaces.Remove();
  if (const std::optional<std::int64_t> leaked = namespaces.RemoveLeaks())
    run.figures["leaked_objects"] = static_cast<double>(*leaked);
  if (failure) std::rethrow_exception(failure);
  ThrowIfInterrupted(options);
  return run;
}

}  // namespace nsctl::bench
