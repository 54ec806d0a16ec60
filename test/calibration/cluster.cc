// A control plane to hold `nsctl bench` to: the whole manager, ServiceAccount admission, a stand-in
// node, and an operator for Widgets. It prints its kubeconfig's path, and runs until its standard
// input ends.
#include <iostream>
#include <limits>

#include "absl/strings/numbers.h"
#include "common/fields.h"
#include "race/stand_in_node.h"
#include "support/control_plane.h"

namespace nsctl::bench {
namespace {

// Gives each Widget a finalizer, and releases it a second after the Widget is deleted.
class WidgetOperator {
 public:
  explicit WidgetOperator(ClusterConfig cluster)
      : client_((cluster.max_connections = 16, cluster)),
        operations_(client_.loop().connection()),
        watch_(operations_.connection(), JsonRequest(Method::kGet, "/apis/example.com/v1/widgets"),
               Watch::OnFault::kStartOver,
               [this](const boost::json::value& widget, bool gone) {
                 if (!gone) Reconcile(widget);
               }),
        thread_(client_.loop()) {}

 private:
  void Reconcile(const boost::json::value& widget) {
    const bool is_deleted = !StringAt(widget, "/metadata/deletionTimestamp").empty();
    if (is_deleted == ItemsAt(widget, "/metadata/finalizers").empty()) return;
    boost::json::array finalizers;
    if (!is_deleted) finalizers.emplace_back("example.com/clean-up");
    const Request patch =
        JsonRequest(Method::kPatch,
                    "/apis/example.com/v1/namespaces/" + StringAt(widget, "/metadata/namespace") +
                        "/widgets/" + StringAt(widget, "/metadata/name"),
                    {{"metadata", boost::json::object{{"finalizers", finalizers}}}});
    operations_.After(std::chrono::seconds(is_deleted ? 1 : 0),
                      [this, patch] { operations_.SendUntilAdmitted(patch, [](const Reply&) {}); });
  }

  test::AdminClient client_;
  Operations operations_;
  Watch watch_;
  LoopThread thread_;
};

void Serve(Duration etcd_latency) {
  test::ControlPlane plane({.relay_to_etcd = true, .service_account_admission = true});
  plane.admin().CreateAll({NodeObject(), NodeLease()});
  plane.admin().InstallCrds({test::Crd("example.com", "Widget")});
  const auto manager = plane.StartControllerManager(test::StockTuning::kWhole);
  const StandInNode node(plane.Config(test::Account::kAdmin), /*records_events=*/true);
  const WidgetOperator widgets(plane.Config(test::Account::kAdmin));
  plane.etcd_relay()->SetReplyDelay(etcd_latency);
  std::cout << plane.Kubeconfig(test::Account::kAdmin).string() << '\n' << std::flush;
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
}

}  // namespace
}  // namespace nsctl::bench

int main(int argc, char** argv) {
  unsigned milliseconds = 0;
  if (argc != 2 || !absl::SimpleAtoi(argv[1], &milliseconds)) {
    std::cerr << "usage: bench_cluster ETCD_LATENCY_MS\n";
    return 2;
  }
  try {
    nsctl::bench::Serve(std::chrono::milliseconds(milliseconds));
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
  return 0;
}
