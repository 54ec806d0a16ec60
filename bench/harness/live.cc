// Each contender gets namespaces of its own on the user's cluster.
#include <algorithm>
#include <exception>
#include <optional>
#include <utility>

#include "arena/arena.h"
#include "common/errors.h"
#include "fmt/format.h"
#include "fmt/ranges.h"
#include "harness/attribution.h"
#include "harness/live_namespaces.h"
#include "harness/progress.h"
#include "harness/settle.h"
#include "harness/venues.h"
#include "harness/witness.h"
#include "nsctl/controller.h"
#include "nsctl/text.h"

namespace nsctl::bench {
namespace {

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

// Notes a silence that should worry the user.
void AwaitWithNotes(Client& client, const Arena& arena, Duration hold, const Options& options,
                    const LiveNamespaces& namespaces, Progress& progress) {
  const std::size_t count = arena.deletions().size();
  const Duration worrying = hold + std::min<Duration>(options.timeout, std::chrono::seconds(45));
  while (arena.gone() < count) {
    const std::size_t before = arena.gone();
    const auto one_went = [&] { return arena.gone() > before; };
    const std::string tally = fmt::format("{} of {} gone", before, count);
    progress.Update(tally);
    if (!client.RunUntil(one_went, worrying)) {
      progress.Begin(fmt::format("{}, and none for a while; try `nsctl explain -l {}`", tally,
                                 namespaces.Selector()));
      if (!client.RunUntil(one_went, std::max(options.timeout - worrying, Duration::zero())))
        return;
    }
  }
}

void ProbeOnce(Client& client, const std::string& ns, const Options& options,
               ClusterFigures& measured, Progress& progress) {
  if (measured.contains(kDeletesPerSecond)) return;
  progress.Begin("measuring the cluster");
  try {
    measured.merge(ProbeCluster(client, ns, std::min(100 * options.namespaces, 500)));
    if (const std::string noise = WhyTooNoisy(measured); !noise.empty()) options.on_note(noise);
  } catch (const Interrupted&) {
    throw;
  } catch (const std::runtime_error& error) {
    options.on_note(fmt::format("the cluster's latencies are not measured: {}", error.what()));
  }
}

void Fill(Client& client, const Course& course, const std::vector<std::string>& namespaces,
          Progress& progress) {
  std::size_t each = course.population.accounts.size();
  for (const auto& [wave, objects] : course.shape.waves) each += objects.size();
  progress.Begin("creating their objects");
  std::size_t created = 0;
  const auto count = [&] {
    progress.Update(fmt::format("{} of {} objects created", ++created, each * namespaces.size()));
  };
  CreateCopies(client, course.population.accounts, namespaces, count);
  for (const auto& [wave, objects] : course.shape.waves)
    CreateCopies(client, objects, namespaces, count);
}

Result::Run TimeOnCluster(const ClusterConfig& cluster, const Course& course, const Racer& racer,
                          const Options& options, const LiveNamespaces& namespaces,
                          ClusterFigures& measured) {
  Witness witness;
  const auto loop = Must<BadInput>(EventLoop::Open(cluster));
  Progress progress([&](const std::string& note) { options.on_note(racer.name + ": " + note); });
  Client client(*loop, [&] {
    ThrowIfInterrupted(options);
    witness.Check();
    progress.NoteIfSilent();
  });
  progress.Begin(
      fmt::format("creating {} namespaces labelled {}", options.namespaces, namespaces.Selector()));
  namespaces.Create(client);
  Attribution attribution(client, namespaces.Selector());
  ProbeOnce(client, namespaces.WarmUp(), options, measured, progress);
  // On a thread and a connection of its own.
  std::unique_ptr<Controller> ours;
  if (racer.arrangement != Arrangement::kStockOnly) {
    ControllerConfig config = racer.config;
    config.namespace_selector = namespaces.Selector();
    ours = Must(Controller::Start(cluster, config, &witness));
  }
  const Duration hold = HoldOf(ours ? racer.config : ControllerConfig());

  // What a controller does only once falls in this time. nsctl may take a minute to be sure that no
  // stock controller runs.
  std::optional<Arena> warm_up(client);
  warm_up->Delete({namespaces.WarmUp()});
  Fill(client, course, namespaces.timed(), progress);
  std::vector<std::string> notes = {
      AwaitSettled(client, namespaces.timed(), course.population, options.timeout, progress)};
  progress.Update("waiting for an empty namespace to go, before any is timed");
  const Duration patience =
      hold + std::min<Duration>(options.timeout, std::chrono::minutes(ours ? 2 : 1));
  if (!warm_up->AwaitGone(patience)) {
    return {
        .figures = {{"unfinished_namespaces", options.namespaces}},
        .note = fmt::format(
            "an empty namespace did not go in {}; {}", text::FormatDuration(patience),
            ours ? "`nsctl check` may say why" : "does the cluster run a namespace controller?")};
  }
  warm_up.reset();

  progress.Begin("deleting them");
  const LingerProbe lingering(client, course.shape, namespaces.timed().front());
  Arena arena(client);
  witness.BeginCounting();
  arena.Delete(namespaces.timed(), options.rate);
  AwaitWithNotes(client, arena, hold, options, namespaces, progress);
  measured.insert(lingering.figures().begin(), lingering.figures().end());
  Result::Run run = ours ? witness.Measure(client, arena) : arena.Measure();
  notes.push_back(attribution.AddTo(run, namespaces.timed(),
                                    ours ? std::optional(witness.Finalized()) : std::nullopt));
  if (ours && run.figures.at(kFinalizedByStock) > 0) notes.push_back(witness.WhyLeftToStock());
  std::erase(notes, "");
  run.note = fmt::format("{}", fmt::join(notes, "; "));
  return run;
}

}  // namespace

Shape ShapeOnCluster(const ClusterConfig& cluster, std::vector<Manifest> manifests,
                     const Options& options) {
  const auto loop = Must<BadInput>(EventLoop::Open(cluster));
  Client client(*loop, [&] { ThrowIfInterrupted(options); });
  RequireRights(client, std::ranges::count(options.contenders, "nsctl") > 0);
  Shape shape = ResolveShape(client, std::move(manifests),
                             "a live run installs no CRD, so the cluster must serve it already");
  if (std::ranges::any_of(shape.waves, [](const auto& wave) {
        return !std::ranges::all_of(
            wave.second, [](const ShapeObject& each) { return each.finalizers.empty(); });
      })) {
    shape.notes.emplace_back("finalizers are left off; an operator that runs will add its own");
  }
  return shape;
}

Result::Run RaceOnCluster(const ClusterConfig& cluster, const Course& course, const Racer& racer,
                          const Options& options, ClusterFigures& measured) {
  const LiveNamespaces namespaces(cluster, options, racer.config);
  Result::Run run;
  std::exception_ptr failure;
  try {
    run = TimeOnCluster(cluster, course, racer, options, namespaces, measured);
  } catch (const std::exception& error) {
    options.on_note(fmt::format("{}: {}; cleaning up", racer.name, error.what()));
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
