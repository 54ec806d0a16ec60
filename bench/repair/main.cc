// Races `nsctl orphans --delete` and `nsctl unstick` against kubectl on the same objects, and times
// what the look at its ties adds to a deletion. It starts a control plane of its own.
#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <stdexcept>

#include "support/control_plane.h"

namespace nsctl::test {
namespace {

using Words = std::vector<std::string>;

constexpr const char* kFinalizer = "example.com/hold";
constexpr int kFew = 300;
constexpr int kDeletions = 7;

class Repairs {
 public:
  explicit Repairs(std::string nsctl) : nsctl_(std::move(nsctl)) {
    plane_.etcd_relay()->SetReplyDelay(std::chrono::milliseconds(5));
  }

  double Orphans(int count, bool by_kubectl) {
    const std::string ns = Fill(count, /*held=*/false);
    boost::json::value object = admin_.Delete(Namespace(ns).path());
    object.at("spec").as_object().erase("finalizers");
    admin_.Put(Namespace(ns).path() + "/finalize", object);
    return TimeToEmpty(
        ns, by_kubectl ? Words{Kubectl(), "delete", "configmaps", "--all", "--wait=false", "-n", ns}
                       : Words{nsctl_, "orphans", "--delete", "--yes"});
  }

  double Unstick(int count, bool by_kubectl) {
    const std::string ns = Fill(count, /*held=*/true);
    admin_.DeleteNamespaces({ns});
    Words patch = {Kubectl(),
                   "patch",
                   "configmaps",
                   "-n",
                   ns,
                   "--type=merge",
                   R"(--patch={"metadata":{"finalizers":null}})"};
    std::ranges::copy(NumberedNames("object", count), std::back_inserter(patch));
    return TimeToEmpty(
        ns, by_kubectl ? patch
                       : Words{nsctl_, "unstick", ns, fmt::format("--finalizer={}", kFinalizer),
                               "--yes", "--audit-file=" + (on_disk_.path() / "audit").string()});
  }

  // The median. Without warnings `delete` does not look, and with a drain that is all that they
  // add.
  double Deletion(const std::string& log_level) {
    std::vector<double> seconds;
    seconds.reserve(kDeletions);
    for (int run = 0; run < kDeletions; ++run) {
      seconds.push_back(Time({nsctl_, "delete", Fill(1, /*held=*/false), "--drain", "--wait=false",
                              "--log-level=" + log_level}));
    }
    std::ranges::sort(seconds);
    return seconds[kDeletions / 2];
  }

 private:
  static std::string Kubectl() { return FindTool("kubectl").value_or("kubectl"); }

  std::string Fill(int count, bool held) {
    std::string ns = fmt::format("repair-{}", ++serial_);
    admin_.Create(Namespace(ns));
    std::vector<Object> objects;
    std::vector<Request> deletes;
    for (const std::string& name : NumberedNames("object", count)) {
      objects.push_back(held ? ConfigMap(ns, name).WithFinalizer(kFinalizer) : ConfigMap(ns, name));
      if (held) deletes.push_back({.method = Method::kDelete, .target = objects.back().path()});
    }
    admin_.CreateAll(objects);
    admin_.MustSendAll(deletes);
    return ns;
  }

  double Time(Words command) {
    command.push_back("--kubeconfig=" + plane_.Kubeconfig(Account::kAdmin).string());
    const auto start = std::chrono::steady_clock::now();
    Process process(command, {.environment = {"HOME=" + on_disk_.path().string()}});
    if (process.Wait(std::chrono::minutes(10)) != 0) throw std::runtime_error(process.Stderr());
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  double TimeToEmpty(const std::string& ns, const Words& command) {
    const double seconds = Time(command);
    if (!admin_.ListMetadata(ConfigMap(ns, "").collection).empty()) {
      throw std::runtime_error(command[0] + " left objects in " + ns);
    }
    return seconds;
  }

  const std::string nsctl_;
  const TempDir on_disk_{"/var/tmp"};
  ControlPlane plane_{{.relay_to_etcd = true}};
  AdminClient& admin_ = plane_.admin();
  int serial_ = 0;
};

void Race(const std::string& nsctl) {
  Repairs repairs(nsctl);
  for (const auto& [name, run] :
       {std::pair("orphans --delete", &Repairs::Orphans), {"unstick", &Repairs::Unstick}}) {
    const double kubectl = (repairs.*run)(kFew, true);
    const double few = (repairs.*run)(kFew, false);
    const double many = (repairs.*run)(10 * kFew, false);
    fmt::print(
        "{}: {} objects in {:.2f} s, {:.1f} times as fast as kubectl; ten times as many take "
        "{:.1f} times as long\n",
        name, kFew, few, kubectl / few, many / few);
  }
  const double bare = repairs.Deletion("error");
  fmt::print("delete --drain --wait=false: {:.3f} s, and {:.3f} s more with its warnings\n", bare,
             repairs.Deletion("info") - bare);
}

}  // namespace
}  // namespace nsctl::test

int main(int /*argc*/, char** argv) {
  try {
    nsctl::test::Race(std::filesystem::absolute(argv[0]).replace_filename("nsctl"));
  } catch (const std::exception& error) {
    std::cerr << "nsctl_repair: " << error.what() << "\n";
    return 1;
  }
}
