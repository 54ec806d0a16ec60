// What the commands do, as calls on a Connection.
#include "call/calls.h"
#include "nsctl/delete.h"
#include "nsctl/orphans.h"
#include "nsctl/unstick.h"

namespace nsctl {
namespace {

using enum Change::Result;

// Counts at the server's side of a connection. Watches take no slot.
struct Turnstile final : Transport {
  Handle Send(Request request, ResponseHandler handler) override {
    if (request.is_watch) return inner->Send(std::move(request), std::move(handler));
    most = std::max(most, ++in_flight);
    const auto place = std::make_shared<Handle>([this] { --in_flight; });
    handler.on_end = [place, next = std::move(handler.on_end)](absl::Status status) {
      place->Reset();
      next(std::move(status));
    };
    return Handle([place, sent = std::make_shared<Handle>(inner->Send(
                              std::move(request), std::move(handler)))] { place->Reset(); });
  }

  std::shared_ptr<Transport> inner;
  int in_flight = 0;
  int most = 0;
};

class Batches : public Calls {
 protected:
  Batches() : Calls({.kubelet = false, .cost = {.round_trip = 20ms}}) {
    options_.controller = config_;
    wire_->inner = std::exchange(connection_.transport, wire_);
  }

  void CreatePreviews(int count, const std::string& prefix = "pr-") {
    for (int i = 0; i < count; ++i) {
      const std::string name = prefix + std::to_string(i);
      ASSERT_OK(server_.Create("namespaces", "", name, R"({"metadata":{"labels":{"ci":""}}})"));
      ASSERT_OK(server_.Create("secrets", name, "content"));
    }
  }

  DeletionPlan Plan(const NamespaceQuery& query = {.label_selector = "ci"}) {
    Answers<DeletionPlan> plan;
    const Handle call = PlanDeletion(connection_, query, options_, plan.Sink());
    return Await(plan).value();
  }

  DeletionReport Delete(const DeletionPlan& plan) {
    Answers<DeletionReport> report;
    const Handle call = DeleteNamespaces(connection_, plan, options_, report.Sink());
    return Await(report).value();
  }

  std::shared_ptr<Turnstile> wire_ = std::make_shared<Turnstile>();
  Connection connection_ = server_.Connect({.name = "nsctl"});
  DeleteOptions options_;
};

TEST_F(Batches, ChooseByLabelAndAgePreviewAndDeleteWithProgress) {
  CreatePreviews(2);
  CreatePreviews(1, "prod-");
  ASSERT_OK(server_.Create("configmaps", "pr-1", "held", kHeld));
  clock_->RunFor(7h);
  CreatePreviews(1, "young-");
  options_.older_than = 6h;
  options_.protected_namespaces = {"prod-*"};
  options_.skip_protected = true;
  const DeletionPlan plan = Plan();
  ASSERT_THAT(plan.namespaces, SizeIs(2));
  ASSERT_THAT(plan.skipped, SizeIs(2));

  Answers<DeletionPreview> preview;
  Answers<SideEffects> effects;
  const Handle counting = PreviewDeletion(connection_, plan, options_, preview.Sink());
  const Handle looking = FindSideEffects(connection_, plan, options_, effects.Sink());
  EXPECT_EQ(Await(preview).value().finalizers.at("example.com/hold"), 1);
  EXPECT_THAT(Await(effects).value().served_from_inside, IsEmpty());

  DeleteProgress last;
  options_.on_progress = [&](const DeleteProgress& progress) { last = progress; };
  const DeletionReport report = Delete(plan);
  EXPECT_EQ(last,
            (DeleteProgress{
                .total = 2, .gone = 1, .blocked = 1, .awaited = "finalizer example.com/hold"}));
  EXPECT_EQ(report.changes.at(0).result, kDone);
  EXPECT_EQ(report.changes.at(1).result, kPending);
  EXPECT_EQ(report.stuck.at(0).blockers.at(0).name, "held");
  EXPECT_THAT(report.need_last_look, IsEmpty());
  EXPECT_TRUE(server_.HasNamespace("young-0") && server_.HasNamespace("prod-0"));
}

TEST_F(Batches, HundredsTakeNoReadEach) {
  CreatePreviews(300);
  EXPECT_THAT(Delete(Plan()).durations, SizeIs(300));
  EXPECT_EQ(Requests(Verb::kDelete, "namespaces"), 300);
  EXPECT_LT(Requests(Verb::kGet, "namespaces"), 30);
  EXPECT_EQ(server_.CountLeakedObjects(), 0);
}

TEST_F(Batches, ADrainComesFirstAndAStopGivesTheResultsSoFar) {
  CreatePreviews(1);
  ASSERT_OK(server_.Create("configmaps", "pr-0", "held", kHeld));
  std::stop_source stop;
  options_.drain = true;
  options_.timeout = 0s;
  options_.stop = stop.get_token();
  const Handle stopping = clock_->Schedule(10min, [&] { stop.request_stop(); });
  const DeletionReport cut = Delete(Plan());
  EXPECT_EQ(cut.drained.at(0).detail, "it waits for example.com/hold");
  EXPECT_EQ(cut.changes.at(0).result, kFailed);
  EXPECT_EQ(server_.CountTerminatingNamespaces(), 0);

  options_.stop = {};
  const Handle release = clock_->Schedule(
      1min, [&] { ASSERT_OK(server_.Patch("configmaps", "pr-0", "held", kReleased)); });
  const DeletionReport whole = Delete(Plan());
  EXPECT_EQ(whole.drained.at(0).result, kDone);
  EXPECT_EQ(whole.changes.at(0).result, kDone);
}

TEST_F(Batches, OneThatIsCancelledAtAnyStepSendsAndSaysNoMore) {
  options_.drain = true;
  options_.controller.hold = 10ms;
  Answers<DeletionReport> answers;
  int steps = 0;
  for (; answers.empty(); steps += 1 + steps / 10) {
    const std::string prefix = "at-" + std::to_string(steps) + "-";
    CreatePreviews(2, prefix);
    Handle call = DeleteNamespaces(connection_, Plan({.names = {prefix + "0", prefix + "1"}}),
                                   options_, answers.Sink());
    int step = 0;
    clock_->RunUntil([&] { return step++ == steps || !answers.empty(); });
    call.Reset();
    const std::size_t said = answers.size();
    clock_->RunFor(20ms);
    const std::int64_t sent = Requests();
    clock_->RunFor(1min);
    ASSERT_EQ(Requests(), sent);
    ASSERT_EQ(answers.size(), said);
  }
  EXPECT_GT(steps, 100);
}

TEST_F(Batches, ExplainBySelectorAndUnstickManyByNode) {
  CreatePreviews(3);
  DeleteHolding("unlabelled", "secrets");
  for (const char* ns : {"pr-0", "pr-1"}) {
    ASSERT_OK(server_.Create("pods", ns, "web", R"({"spec":{"nodeName":"lost"}})"));
    ASSERT_OK(server_.Delete("pods", ns, "web"));
    ASSERT_OK(server_.DeleteNamespace(ns));
  }
  clock_->RunFor(1h);
  Answers<std::vector<Explanation>> explained;
  Handle call = ExplainMatching(connection_, {.label_selector = "ci"}, {}, explained.Sink());
  EXPECT_THAT(Await(explained).value(), SizeIs(2));

  Answers<UnstickPlan> plan;
  call = PlanUnstick(connection_, {}, {.node = "lost"}, {}, plan.Sink());
  std::set<std::string> audited;
  const auto audit = [&](const UnstickRecord& record) {
    audited.insert(record.namespace_uid);
    return absl::OkStatus();
  };
  Answers<std::vector<Change>> changes;
  call = Unstick(connection_, Await(plan).value(), audit, {}, changes.Sink());
  EXPECT_THAT(Await(changes).value(), SizeIs(2));
  EXPECT_THAT(audited, SizeIs(2));
  EXPECT_EQ(server_.CountObjects("pods"), 0);
}

TEST_F(Batches, OrphansGoManyAtOnceButNotOnceTheirNameIsTaken) {
  ASSERT_OK(server_.CreateNamespace("shop"));
  for (int i = 0; i < 300; ++i) ASSERT_OK(server_.Create("secrets", "shop", std::to_string(i)));
  ASSERT_OK(server_.DeleteNamespace("shop"));
  boost::json::value ns = NamespaceJson("shop");
  ns.at("spec").as_object().erase("finalizers");
  server_.Call(Method::kPut, "/api/v1/namespaces/shop/finalize", serialize(ns));
  Answers<OrphanReport> found;
  Handle call = FindOrphans(connection_, {}, found.Sink());
  const std::vector<Orphan> orphans = Await(found).value().orphans;

  Answers<std::vector<Change>> changes;
  call = DeleteOrphans(connection_, orphans, {}, changes.Sink());
  // One at a time, their DELETEs alone would take 4 s.
  ASSERT_TRUE(clock_->RunUntil([&] { return server_.CountObjects("secrets") <= 100; }, 2s));
  ASSERT_OK(server_.CreateNamespace("shop"));
  EXPECT_EQ(Await(changes).value().back().detail, "its namespace exists");
  EXPECT_GE(server_.CountObjects("secrets"), 100 - 32);
}

TEST_F(Batches, AllTheCallsOnOneConnectionShareOneWindowAndOneRate) {
  CreatePreviews(40);
  const DeletionPlan plan = Plan();
  for (const double qps : {1000.0, 20.0}) {
    const ClientConfig limits{.qps = qps, .burst = 5, .max_in_flight = 3};
    options_.controller.client = limits;
    DeletionPlan half = plan;
    half.namespaces.resize(qps == 20 ? 40 : 20);
    wire_->most = 0;
    const std::int64_t before = Requests();
    const TimePoint start = clock_->Now();
    Answers<DeletionReport> deleted;
    Answers<DeletionPreview> previewed;
    Answers<OrphanReport> found;
    const std::array calls = {DeleteNamespaces(connection_, half, options_, deleted.Sink()),
                              PreviewDeletion(connection_, plan, options_, previewed.Sink()),
                              FindOrphans(connection_, {limits}, found.Sink())};
    const auto within_rate = [&] {
      return Requests() - before <= 5 + 1 + qps * ((clock_->Now() - start) / 1.0s);
    };
    ASSERT_TRUE(clock_->RunUntil(
        [&] { return !within_rate() || deleted.size() + previewed.size() + found.size() == 3; }));
    EXPECT_TRUE(within_rate());
    EXPECT_LE(wire_->most, 3);
  }
}

}  // namespace
}  // namespace nsctl
