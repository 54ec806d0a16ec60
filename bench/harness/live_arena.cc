// Each contender gets namespaces of its own on the user's cluster.
#include <algorithm>
#include <exception>
#include <mutex>
#include <utility>

#include "absl/strings/match.h"
#include "base/status.h"
#include "common/stopwatch.h"
#include "fmt/format.h"
#include "harness/arena.h"
#include "harness/errors.h"
#include "harness/live_namespaces.h"
#include "nsctl/controller.h"
#include "nsctl/text.h"

namespace nsctl::bench {
namespace {

// nsctl on a thread and a connection of its own, limited to the given namespaces.
class TestedController final : private Observer {
 public:
  TestedController(const ClusterConfig& cluster, ControllerConfig config,
                   std::vector<std::string> uids) {
    config.namespace_uids = std::move(uids);
    auto started = Controller::Start(cluster, config, this);
    if (!started.ok()) throw std::runtime_error(text::MessageOf(started.status()));
    controller_ = *std::move(started);
  }

  void ThrowIfStopped() const {
    const std::lock_guard lock(mutex_);
    if (!stopped_.ok()) throw std::runtime_error("nsctl stopped: " + text::MessageOf(stopped_));
  }

  std::int64_t requests() const {
    const std::lock_guard lock(mutex_);
    return requests_;
  }

 private:
  void OnRequestFinished(const RequestFinished& /*event*/) override {
    const std::lock_guard lock(mutex_);
    ++requests_;
  }
  void OnStopped(const absl::Status& status) override {
    const std::lock_guard lock(mutex_);
    stopped_ = status;
  }

  mutable std::mutex mutex_;
  std::int64_t requests_ = 0;
  absl::Status stopped_;
  std::unique_ptr<Controller> controller_;
};

// Whoever may create namespaces but not finish them would leave them behind.
void RequireRights(LiveClient& client, bool must_finalize) {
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

// Has the server validate each object, and store none. A dry run needs a namespace that exists,
// so what only that namespace's quotas and policies refuse does not count.
void DryRun(LiveClient& client, const Shape& shape) {
  for (const auto& [wave, objects] : shape.waves) {
    for (const ShapeObject& object : objects) {
      Request request = object.CreateIn("default");
      request.target += "?dryRun=All&fieldValidation=Strict";
      const Reply reply = client.Send(request);
      const bool invalid = reply.status == 400 || reply.status == 413 || reply.status == 422;
      const std::string cause = invalid ? ErrorText(reply) : "";
      if (invalid && !absl::StrContains(cause, "admission webhook") &&
          !absl::StrContains(cause, "denied request")) {
        throw BadInput(fmt::format("{}: {}", object.manifest.Describe(), cause));
      }
    }
  }
}

class LiveArena final : public Arena {
 public:
  LiveArena(const ClusterConfig& cluster, std::vector<Manifest> manifests, const Options& options)
      : cluster_(cluster), options_(options) {
    LiveClient client(cluster, options.interrupted);
    RequireRights(client, std::ranges::count(options.contenders, "nsctl") > 0);
    shape_ = ResolveShape(
        std::move(manifests),
        [&](const std::string& path) { return client.Send(JsonRequest(Method::kGet, path)); },
        "a live run installs no CRD, so the cluster must serve it already");
    DryRun(client, shape_);
  }

  const Shape& shape() const override { return shape_; }

  Timings Race(const std::string& contender) override {
    const LiveNamespaces namespaces(cluster_, options_);
    Timings timings;
    std::exception_ptr failure;
    try {
      timings = Time(contender, namespaces);
    } catch (const std::exception& error) {
      options_.on_note(fmt::format("{}: {}; cleaning up", contender, error.what()));
      failure = std::current_exception();
    }
    namespaces.Remove();
    timings.leaked_objects = namespaces.RemoveLeaks();
    if (failure) std::rethrow_exception(failure);
    return timings;
  }

 private:
  Timings Time(const std::string& contender, const LiveNamespaces& namespaces) const {
    LiveClient client(cluster_, options_.interrupted);
    options_.on_note(fmt::format("{}: creating {} namespaces labelled {}", contender,
                                 options_.namespaces, namespaces.Selector()));
    std::vector<std::string> uids = namespaces.Create(client);
    std::optional<TestedController> ours;
    if (contender == "nsctl") ours.emplace(cluster_, options_.controller, std::move(uids));
    const auto check = [&] {
      if (ours) ours->ThrowIfStopped();
    };
    const auto ignore = [](const boost::json::value&) {};
    const Duration hold = ours ? options_.controller.hold : ControllerConfig().hold;

    // What a controller does only once falls in this time, and an absent one shows early.
    {
      const Duration patience =
          hold + std::min<Duration>(options_.timeout, std::chrono::minutes(1));
      Stopwatch warm_up(client, ignore);
      warm_up.Delete({namespaces.WarmUp()}, 0);
      if (!warm_up.AwaitGone(patience, check)) {
        options_.on_note(fmt::format(
            "{}: an empty namespace did not go in {}; {}", contender,
            text::FormatDuration(patience),
            ours ? "`nsctl check` may say why" : "does the cluster run a namespace controller?"));
        return {};
      }
    }

    namespaces.Fill(client, shape_);
    options_.on_note(contender + ": deleting them");
    Stopwatch stopwatch(client, ignore);
    const std::int64_t requests_before = ours ? ours->requests() : 0;
    stopwatch.Delete(namespaces.timed(), options_.rate);
    const Duration worrying = std::min<Duration>(options_.timeout, std::chrono::seconds(45));
    if (!stopwatch.AwaitGone(hold + worrying, check)) {
      options_.on_note(fmt::format("{}: none has gone for a while; try `nsctl explain -l {}`",
                                   contender, namespaces.Selector()));
      // The timings show whether all went.
      stopwatch.AwaitGone(options_.timeout, check);
    }
    Timings timings{.lifetimes = stopwatch.lifetimes(), .gone_after = stopwatch.gone_after()};
    if (ours) timings.requests = ours->requests() - requests_before;
    return timings;
  }

  const ClusterConfig& cluster_;
  const Options& options_;
  Shape shape_;
};

}  // namespace

std::unique_ptr<Arena> OpenLiveArena(const ClusterConfig& cluster, std::vector<Manifest> manifests,
                                     const Options& options) {
  return std::make_unique<LiveArena>(cluster, std::move(manifests), options);
}

}  // namespace nsctl::bench
