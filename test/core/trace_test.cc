// Every request of a few scenarios, kept in traces/ so that a change in them is reviewed as a
// diff. NSCTL_UPDATE_TRACES=1 rewrites the files.
#include <fmt/format.h>

#include <fstream>
#include <sstream>

#include "core/scenario.h"
#include "stock/stock_model.h"

namespace nsctl {
namespace {

class Trace : public Scenario {
 protected:
  explicit Trace(std::vector<std::string> resources = {"configmaps", "secrets", "events",
                                                       "events.events.k8s.io"})
      : Scenario({.builtin_resources = std::move(resources), .cost = {.round_trip = 2ms}}) {
    server_.OnRequest([this, start = clock_->Now()](const fake::RequestSeen& seen) {
      if (seen.client != "nsctl") return;
      const std::chrono::duration<double> time = clock_->Now() - start;
      trace_ += fmt::format("{:7.3f} {} {}\n", time.count(), VerbName(seen.verb), seen.target);
    });
  }

  void ExpectTrace(const std::string& name) {
    EXPECT_TRUE(AllGoWithin(1min));
    server_.OnRequest(nullptr);
    const std::string path = NSCTL_TRACES_DIR "/" + name + ".txt";
    if (std::getenv("NSCTL_UPDATE_TRACES") != nullptr) std::ofstream(path) << trace_;
    std::ostringstream golden;
    golden << std::ifstream(path).rdbuf();
    EXPECT_EQ(trace_, golden.str());
  }

  std::string trace_;
};

TEST_F(Trace, ALoneNamespace) {
  Start();
  DeleteBurst(1);
  ExpectTrace("lone");
}

class TraceBesideStock : public Trace {
 protected:
  TraceBesideStock() : Trace({"configmaps", "serviceaccounts"}) {
    config_.guard_reused_names = true;
    AddManagersObjects();
  }

  bench::StockModel stock_{server_.Connect({.name = "stock"}), {.qps = 10, .burst = 1}};
};

TEST_F(TraceBesideStock, WithDefaultSettings) {
  Start();
  DeleteBurst(1);
  ExpectTrace("default");
}

TEST_F(TraceBesideStock, UnderTheFence) {
  RaiseFence();
  Start();
  DeleteBurst(1);
  ExpectTrace("fenced");
}

TEST_F(Trace, ABurst) {
  Start();
  DeleteBurst(3);
  ExpectTrace("burst");
}

TEST_F(Trace, AFinalizerThatIsReleased) {
  Start();
  DeleteHolding("shop", "configmaps", kHeld);
  clock_->RunFor(10s);
  ASSERT_OK(server_.Patch("configmaps", "shop", "thing", kReleased));
  ExpectTrace("held");
}

TEST_F(Trace, ACollectionOfSeveralPages) {
  config_.client.page_size = 10;
  ASSERT_OK(server_.CreateNamespace("shop"));
  for (int i = 0; i < 25; ++i) ASSERT_OK(server_.Create("secrets", "shop", fmt::format("s{}", i)));
  Start();
  ASSERT_OK(server_.DeleteNamespace("shop"));
  ExpectTrace("pages");
}

}  // namespace
}  // namespace nsctl
