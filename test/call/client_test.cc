// Client and Informer, on the fake in virtual time and once on a real apiserver.
#include "nsctl/client.h"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "call/calls.h"
#include "nsctl/asio_client.h"
#include "support/cluster_test.h"

namespace nsctl {
namespace {

using absl::StatusCode;

const Resource kConfigMaps{"v1", "configmaps"};

std::string ConfigMapNamed(const std::string& name) {
  return R"({"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":")" + name +
         R"(","labels":{"app":"shop"}}})";
}

class HostClient : public Calls {
 protected:
  HostClient() { EXPECT_TRUE(server_.CreateNamespace("shop").ok()); }

  template <typename Result>
  Result Wait(const std::function<Handle(std::function<void(Result)>)>& start) {
    std::optional<Result> result;
    const Handle call = start([&](Result given) { result = std::move(given); });
    EXPECT_FALSE(result.has_value()) << "it answered before the call returned";
    clock_->RunUntil([&] { return result.has_value(); });
    return std::move(result).value();
  }

  absl::StatusOr<Object> Get(const Resource& resource, const std::string& name) {
    return Wait<absl::StatusOr<Object>>(
        [&](auto done) { return client_.Get(resource, "shop", name, done); });
  }
  absl::StatusOr<ObjectList> List(const Resource& resource, const ListOptions& options) {
    return Wait<absl::StatusOr<ObjectList>>(
        [&](auto done) { return client_.List(resource, options, done); });
  }
  absl::Status Remove(const Resource& resource, const std::string& ns, const std::string& name,
                      const std::string& uid = "") {
    return Wait<absl::Status>(
        [&](auto done) { return client_.Delete(resource, ns, name, uid, done); });
  }

  void Add(const std::string& name) {
    ASSERT_OK(server_.Create("configmaps", "shop", name, ConfigMapNamed(name)));
  }

  Informer::Handlers Logging() {
    return {.on_changed = [this](const Object& one) { log_.push_back("changed " + one.name); },
            .on_removed = [this](const Object& one) { log_.push_back("removed " + one.name); },
            .on_synced = [this] { log_.emplace_back("synced"); },
            .on_error = [this](const absl::Status&) { ++errors_; }};
  }

  Connection connection_ = server_.Connect({.name = "nsctl"});
  Client client_{connection_, {.page_size = 2}};
  std::vector<std::string> log_;
  int errors_ = 0;
};

TEST_F(HostClient, ListsEveryPageWithTheServersTime) {
  server_.SetFaults({.clock_skew = -6h});
  for (const char* name : {"a", "b", "c", "d", "e"}) Add(name);
  ASSERT_OK(server_.Create("configmaps", "shop", "unlabelled"));
  clock_->RunFor(1h);
  const ObjectList list = List(kConfigMaps, {.ns = "shop", .label_selector = "app=shop"}).value();
  ASSERT_THAT(list.items, SizeIs(5));
  EXPECT_GE(Requests(Verb::kList), 3);
  const Object& last = list.items.back();
  EXPECT_EQ(last.ns + "/" + last.name + " " + last.labels.at("app"), "shop/e shop");
  EXPECT_EQ(last.uid,
            boost::json::parse(last.json).at_pointer("/metadata/uid").as_string().c_str());
  EXPECT_EQ(list.server_time.value() - last.created.value(), 1h);
  EXPECT_THAT(List(kConfigMaps, {.field_selector = "metadata.name=c"}).value().items, SizeIs(1));
}

TEST_F(HostClient, NotFoundMeansThatThisVeryObjectIsAbsent) {
  EXPECT_EQ(Get(kConfigMaps, "absent").status().code(), StatusCode::kNotFound);
  EXPECT_EQ(Remove(kConfigMaps, "shop", "absent").code(), StatusCode::kNotFound);
  const Resource unserved{"example.com/v1", "widgets"};
  EXPECT_EQ(Get(unserved, "absent").status().code(), StatusCode::kUnknown);
  EXPECT_EQ(List(unserved, {}).status().code(), StatusCode::kUnknown);
  EXPECT_EQ(Remove(unserved, "shop", "absent").code(), StatusCode::kUnknown);
}

TEST_F(HostClient, ANameNeverChangesThePath) {
  Add("kept");
  for (const char* name : {"", "/", ".", "..", "kept/status", "%2F"}) {
    EXPECT_EQ(Remove(kConfigMaps, "shop", name).code(), StatusCode::kInvalidArgument) << name;
    EXPECT_EQ(Remove({"v1", name}, "shop", "kept").code(), StatusCode::kInvalidArgument) << name;
    EXPECT_EQ(Remove({name, "pods"}, "shop/x", "kept").code(), StatusCode::kInvalidArgument);
  }
  EXPECT_EQ(Requests(), 0);
  for (const char* name : {"?labelSelector=app", "kept?x", "kept#x", "kept x"}) {
    EXPECT_EQ(Remove(kConfigMaps, "shop", name).code(), StatusCode::kNotFound) << name;
  }
  EXPECT_EQ(server_.CountObjects("configmaps", "shop"), 1);
}

TEST_F(HostClient, ABadConfigOrConnectionIsNamed) {
  client_ = Client(connection_, {.qps = 0});
  EXPECT_THAT(Get(kConfigMaps, "a").status().ToString(), HasSubstr("qps must be positive"));
  client_ = Client({.clock = clock_});
  EXPECT_THAT(Get(kConfigMaps, "a").status().ToString(), HasSubstr("a transport"));
}

TEST_F(HostClient, ACallOutlivesItsClientButNotItsHandle) {
  Add("a");
  Answers<Object> answers;
  const Handle kept = Client(connection_).Get(kConfigMaps, "shop", "a", answers.Sink());
  client_.Delete(kConfigMaps, "shop", "a", "", nullptr).Reset();
  clock_->RunFor(1min);
  EXPECT_EQ(answers.at(0).value().name, "a");
  EXPECT_EQ(Requests(), 1);
}

TEST_F(HostClient, AWatchReportsInOrderAndMayBeDroppedInItsCallback) {
  const std::string version = List(kConfigMaps, {}).value().resource_version;
  Add("a");
  ASSERT_OK(server_.Patch("configmaps", "shop", "a", R"({"data":{"k":"v"}})"));
  ASSERT_OK(server_.Delete("configmaps", "shop", "a"));
  Add("unseen");
  std::vector<ObjectEvent> events;
  Handle watch;
  const auto on_event = [&](ObjectEvent event) {
    events.push_back(std::move(event));
    if (events.size() == 3) watch.Reset();
  };
  watch = client_.Watch(kConfigMaps, {}, version, on_event, nullptr);
  clock_->RunFor(1min);
  ASSERT_THAT(events, SizeIs(3));
  EXPECT_EQ(events[0].type, ObjectEvent::Type::kAdded);
  EXPECT_EQ(events[1].type, ObjectEvent::Type::kModified);
  EXPECT_THAT(events[1].object.json, HasSubstr(R"("k":"v")"));
  EXPECT_EQ(events[2].type, ObjectEvent::Type::kDeleted);
}

TEST_F(HostClient, AnInformerReportsWhatChangedDuringABreak) {
  for (const char* name : {"edited", "gone", "replaced", "same"}) Add(name);
  const Informer informer(client_, kConfigMaps, {.ns = "shop"}, Logging());
  EXPECT_FALSE(informer.synced());
  clock_->RunFor(1s);
  Add("watched");
  clock_->RunFor(1s);
  EXPECT_THAT(std::exchange(log_, {}),
              ElementsAre("changed edited", "changed gone", "changed replaced", "changed same",
                          "synced", "changed watched"));

  server_.Restart(10s);
  clock_->RunFor(1s);
  ASSERT_OK(server_.Patch("configmaps", "shop", "edited", R"({"data":{"k":"v"}})"));
  ASSERT_OK(server_.Delete("configmaps", "shop", "gone"));
  ASSERT_OK(server_.Delete("configmaps", "shop", "replaced"));
  Add("replaced");
  clock_->RunFor(5s);
  EXPECT_GT(errors_, 0);
  EXPECT_THAT(informer.store(), SizeIs(5));
  clock_->RunFor(1min);
  EXPECT_THAT(
      log_, ElementsAre("removed gone", "changed edited", "removed replaced", "changed replaced"));
  EXPECT_THAT(informer.store(), SizeIs(4));
}

TEST_F(HostClient, AnInformerMatchesTheServerAfterFaults) {
  server_.SetFaults({.server_error = 0.1, .reset = 0.1, .cut_body = 0.1, .watch_break = 0.2});
  const Informer informer(client_, kConfigMaps, {.ns = "shop"}, Logging());
  for (int i = 0; i < 200; ++i) {
    const std::string name = "map-" + std::to_string(i % 7);
    if (!server_.Delete("configmaps", "shop", name).ok()) Add(name);
    clock_->RunFor(700ms);
  }
  server_.SetFaults({});
  clock_->RunFor(5min);
  EXPECT_GT(errors_, 0);
  EXPECT_EQ(std::ssize(informer.store()), server_.CountObjects("configmaps", "shop"));
  for (const auto& [key, object] : informer.store()) {
    EXPECT_THAT(server_.Get("configmaps", "shop", object.name).value(), HasSubstr(object.uid));
  }
}

TEST_F(HostClient, AnInformerThatMayNotWatchBacksOff) {
  server_.SetFaults({.refusals = {{.verb = Verb::kWatch, .code = 403}}});
  const Informer informer(client_, kConfigMaps, {.ns = "shop"}, Logging());
  clock_->RunFor(10min);
  EXPECT_GE(errors_, 20);
  EXPECT_LE(Requests(Verb::kList), 50);
}

TEST_F(HostClient, AHandlerMayDestroyItsInformer) {
  for (const char* name : {"a", "b"}) Add(name);
  std::optional<Informer> informer;
  Informer::Handlers handlers = Logging();
  handlers.on_changed = [&](const Object& object) {
    informer.reset();
    log_.push_back(object.name);
  };
  informer.emplace(client_, kConfigMaps, ListOptions{.ns = "shop"}, handlers);
  clock_->RunFor(1min);
  EXPECT_THAT(log_, ElementsAre("a"));
  EXPECT_EQ(Requests(Verb::kWatch), 0);
}

// Every verb but watch. Failures are added to the running test.
boost::asio::awaitable<void> LiveOneLife(Client client, std::string ns, bool& finished) {
  const auto token = boost::asio::use_awaitable;
  const std::string name = "settings";
  const std::string json = ConfigMapNamed(name);
  const auto created = co_await AsyncCreate(client, kConfigMaps, ns, json, token);
  const auto taken = co_await AsyncCreate(client, kConfigMaps, ns, json, token);
  EXPECT_EQ(taken.status().code(), StatusCode::kAborted);

  const Patch merge{.json = R"({"data":{"merged":"1"}})"};
  const auto merged = co_await AsyncPatch(client, kConfigMaps, ns, name, merge, token);
  EXPECT_NE(merged.value().resource_version, created.value().resource_version);
  const Patch add{Patch::Type::kJson, R"([{"op":"add","path":"/data/added","value":"2"}])"};
  const auto added = co_await AsyncPatch(client, kConfigMaps, ns, name, add, token);
  const auto read = co_await AsyncGet(client, kConfigMaps, ns, name, token);
  EXPECT_EQ(boost::json::parse(read.value().json).at("data"),
            boost::json::parse(R"({"added":"2","merged":"1"})"));
  EXPECT_EQ(read->resource_version, added.value().resource_version);

  const ListOptions options{.ns = ns, .label_selector = "app=shop"};
  const auto list = co_await AsyncList(client, kConfigMaps, options, token);
  EXPECT_EQ(list.value().items.at(0).uid, created->uid);

  const std::string other_uid = "another";
  const absl::Status spared = co_await AsyncDelete(client, kConfigMaps, ns, name, other_uid, token);
  EXPECT_EQ(spared.code(), StatusCode::kAborted);
  const absl::Status gone = co_await AsyncDelete(client, kConfigMaps, ns, name, read->uid, token);
  EXPECT_EQ(gone, absl::OkStatus());
  const auto absent = co_await AsyncGet(client, kConfigMaps, ns, name, token);
  EXPECT_EQ(absent.status().code(), StatusCode::kNotFound);
  finished = true;
}

TEST_F(HostClient, ACoroutineUsesEveryVerbInVirtualTime) {
  bool finished = false;
  co_spawn(ClockExecutor(clock_), LiveOneLife(client_, "shop", finished), boost::asio::detached);
  EXPECT_TRUE(clock_->RunUntil([&] { return finished; }));
}

TEST_F(HostClient, CancellingWithdrawsAWriteThatHasNotLeft) {
  Add("a");
  client_ = Client(connection_, {.qps = 0.1, .burst = 1});
  ASSERT_OK(Get(kConfigMaps, "a").status());
  boost::asio::cancellation_signal signal;
  std::vector<StatusCode> codes;
  const auto record = boost::asio::bind_executor(
      ClockExecutor(clock_), [&](const absl::Status& status) { codes.push_back(status.code()); });
  AsyncDelete(client_, kConfigMaps, "shop", "a", "", bind_cancellation_slot(signal.slot(), record));
  clock_->RunFor(1s);
  signal.emit(boost::asio::cancellation_type::terminal);
  clock_->RunFor(1min);
  EXPECT_THAT(codes, ElementsAre(StatusCode::kCancelled));
  EXPECT_EQ(Requests(Verb::kDelete), 0);
}

class HostClientOnACluster : public test::ClusterTest {};

TEST_F(HostClientOnACluster, UsesEveryVerbWhileAnInformerFollows) {
  const std::string ns = NewNamespace();
  EventLoop& loop = admin().loop();
  const std::shared_ptr<Clock> clock = loop.connection().clock;
  bool late = false;
  const Handle deadline = clock->Schedule(2min, [&] { late = true; });
  const Client client(loop.connection());
  int changes = 0;
  int removals = 0;
  const Informer informer(client, kConfigMaps, {.ns = ns, .label_selector = "app=shop"},
                          {.on_changed = [&](const Object&) { ++changes; },
                           .on_removed = [&](const Object&) { ++removals; }});
  loop.RunUntil([&] { return late || informer.synced(); });
  bool finished = false;
  co_spawn(ClockExecutor(clock), LiveOneLife(client, ns, finished), boost::asio::detached);
  loop.RunUntil([&] { return late || (finished && removals == 1); });
  ASSERT_FALSE(late);
  EXPECT_EQ(changes, 3);

  // The fake has no server-side apply.
  const auto apply = [&](const std::string& manager, bool force) {
    const std::string json =
        R"({"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"applied"},)"
        R"("data":{"owner":")" +
        manager + R"("}})";
    return loop.Wait<absl::StatusOr<Object>>([&](auto done) {
      return client.Patch(kConfigMaps, ns, "applied", {Patch::Type::kApply, json, manager, force},
                          done);
    });
  };
  EXPECT_EQ(apply("first", false).status(), absl::OkStatus());
  EXPECT_EQ(apply("second", false).status().code(), StatusCode::kAborted);
  EXPECT_THAT(apply("second", true).value().json, HasSubstr(R"("owner":"second")"));
}

}  // namespace
}  // namespace nsctl
