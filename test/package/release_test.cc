// The files that `./dev release` left in dist/, each in a root folder that holds nothing else.
#include <gmock/gmock.h>
#include <unistd.h>

#include <boost/json/parse.hpp>
#include <csignal>

#include "absl/strings/escaping.h"
#include "cli/chart.h"
#include "nsctl/version.h"
#include "support/cluster_test.h"

namespace nsctl::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using Words = std::vector<std::string>;

#ifdef __aarch64__
#define NSCTL_ARCHITECTURE "arm64"
#else
#define NSCTL_ARCHITECTURE "amd64"
#endif
#define NSCTL_DIST NSCTL_SOURCE_DIR "/dist/"
#define NSCTL_RELEASE "nsctl_" NSCTL_VERSION "_linux_" NSCTL_ARCHITECTURE

// As Debian names them, less any version.
constexpr const char* kLinkedSources[] = {"abseil",   "boost",  "cli11",   "fmtlib",
                                          "gcc",      "glibc",  "openssl", "prometheus-cpp",
                                          "simdjson", "spdlog", "yaml-cpp"};

std::string Output(const Words& command) {
  const CommandResult result = RunCommand(command);
  if (result.exit_code != 0) throw std::runtime_error(command[0] + ": " + result.out + result.err);
  return result.out;
}

class ReleaseTest : public ClusterTest {
 protected:
  fs::path Unpack(const std::string& archive) const {
    Output({"tar", "-xf", archive, "-C", unpacked_.path()});
    return unpacked_.path();
  }

  void Put(const fs::path& path, const std::string& content) const {
    const fs::path file = root_ / path.relative_path();
    fs::create_directories(file.parent_path());
    WriteFile(file, content);
    fs::permissions(file, fs::perms::others_read, fs::perm_options::add);
  }

  // Leaves only the released file, /etc/hosts, and a kubeconfig that names a host from there.
  void MakeBareRoot(bool with_authority) const {
    fs::remove_all(root_);
    ClusterConfig cluster = plane().Config(Account::kController);
    cluster.server = absl::StrReplaceAll(cluster.server, {{"127.0.0.1", "apiserver.test"}});
    Put("/etc/hosts", "127.0.0.1 apiserver.test\n");
    // The certificate is for localhost.
    std::string fields = "server: '" + cluster.server + "', tls-server-name: localhost";
    if (with_authority) {
      fields +=
          ", certificate-authority-data: " + absl::Base64Escape(cluster.certificate_authority_pem);
    }
    Put("/kubeconfig",
        "current-context: c\ncontexts: [{name: c, context: {cluster: c, user: u}}]\n"
        "clusters: [{name: c, cluster: {" +
            fields +
            "}}]\n"
            "users: [{name: u, user: {token: " +
            cluster.bearer_token + "}}]\n");
    fs::copy(unpacked_.path() / "nsctl", root_);
  }

  // Runs `command` there as user 65532, with no other variables than `environment`.
  Words InRoot(const Words& environment, const Words& command) const {
    Words words = {"env", "-i"};
    words.insert(words.end(), environment.begin(), environment.end());
    const bool privileged = geteuid() == 0;
    words.insert(words.end(), {FindTool("unshare").value(), "--root=" + root_.string(),
                               privileged ? "--setuid=65532" : "--map-user=65532",
                               privileged ? "--setgid=65532" : "--map-group=65532"});
    words.insert(words.end(), command.begin(), command.end());
    return words;
  }

  CommandResult Explain(const Words& environment = {}) const {
    return RunCommand(InRoot(environment, {"/nsctl", "explain", "--kubeconfig=/kubeconfig"}));
  }

  TempDir unpacked_;
  const fs::path root_ = unpacked_.path() / "bundle/rootfs";
};

TEST_F(ReleaseTest, TheArchiveHoldsASmallFileAndWhatGoesWithIt) {
  const fs::path files = Unpack(NSCTL_DIST NSCTL_RELEASE ".tar.gz");
  EXPECT_LT(fs::file_size(files / "nsctl"), 20U << 20U);
  EXPECT_THAT(
      Output({"bash", "-c", R"(source "$0"; complete -p nsctl)", files / "completions/nsctl.bash"}),
      HasSubstr("_nsctl"));
  EXPECT_THAT(ReadFile(files / "completions/nsctl.zsh"), HasSubstr("_nsctl"));

  const CommandResult manual = RunCommand({"man", "--warnings", "--local-file", files / "nsctl.1"});
  EXPECT_THAT(manual.out, testing::AllOf(HasSubstr("NSCTL DELETE"), HasSubstr("--older-than")));
  EXPECT_EQ(manual.err, "");

  const std::string notices = ReadFile(files / "THIRD_PARTY_NOTICES");
  for (const std::string source : kLinkedSources) {
    EXPECT_NE(notices.find(", from " + source), std::string::npos) << source;
  }
  EXPECT_NE(notices.find("GNU LESSER GENERAL PUBLIC LICENSE"), std::string::npos);

  const std::string dist = NSCTL_DIST;
  const std::string checked = Output({"env", "-C", dist, "sha256sum", "--check", "SHA256SUMS"});
  for (const std::string file :
       {NSCTL_RELEASE ".tar.gz", NSCTL_RELEASE ".oci.tar", NSCTL_RELEASE ".spdx.json",
        "nsctl-" NSCTL_VERSION ".tgz", "nsctl.yaml"}) {
    EXPECT_THAT(checked, HasSubstr(file + ": OK"));
  }
  const std::string sum = Output({"sha256sum", NSCTL_DIST NSCTL_RELEASE ".tar.gz"}).substr(0, 64);
  EXPECT_THAT(ReadFile(NSCTL_DIST "nsctl.yaml"),
              HasSubstr(NSCTL_RELEASE ".tar.gz\"\n      sha256: \"" + sum));
}

TEST_F(ReleaseTest, TheSpdxListIsOfThatFileAndNamesWhatIsLinkedIn) {
  const fs::path program = Unpack(NSCTL_DIST NSCTL_RELEASE ".tar.gz") / "nsctl";
  const auto spdx = boost::json::parse(ReadFile(NSCTL_DIST NSCTL_RELEASE ".spdx.json"));
  EXPECT_EQ(StringAt(spdx, "/packages/0/checksums/0/checksumValue"),
            Output({"sha256sum", program}).substr(0, 64));
  Words sources;
  for (const boost::json::value& package : spdx.at("packages").as_array()) {
    EXPECT_NE(StringAt(package, "/versionInfo"), "") << package;
    sources.push_back(StringAt(package, "/sourceInfo"));
  }
  for (const std::string source : kLinkedSources) {
    EXPECT_THAT(sources, testing::Contains(HasSubstr("from: " + source)));
  }
}

TEST_F(ReleaseTest, TheFileAloneDeletesANamespaceByHostName) {
  Unpack(NSCTL_DIST NSCTL_RELEASE ".tar.gz");
  MakeBareRoot(/*with_authority=*/true);
  admin().CreateE2eNamespaces({"bare"});
  const CommandResult result =
      RunCommand(InRoot({}, {"/nsctl", "delete", "bare", "--kubeconfig=/kubeconfig", "--hold=200ms",
                             "--guard-reused-names=false"}));
  EXPECT_EQ(result.exit_code, 0) << result.err;
  EXPECT_THAT(admin().RemainingNamespaces({"bare"}), testing::IsEmpty());
  EXPECT_THAT(ObjectsIn(admin(), {"bare"}), testing::IsEmpty());
}

TEST_F(ReleaseTest, TheFileLoadsNoModuleThatTheSystemNames) {
  Unpack(NSCTL_DIST NSCTL_RELEASE ".tar.gz");
  MakeBareRoot(/*with_authority=*/true);
  Put("/etc/nsswitch.conf", "hosts: myhostname\n");
  Put("/usr/lib/ssl/openssl.cnf",
      "config_diagnostics = 1\nopenssl_conf = init\n[init]\nproviders = providers\n"
      "[providers]\nfips = fips\n[fips]\nactivate = 1\n");
  const CommandResult result = Explain();
  EXPECT_EQ(result.exit_code, 0) << result.err;
}

TEST_F(ReleaseTest, TheFileFindsEachSystemsTrustStore) {
  Unpack(NSCTL_DIST NSCTL_RELEASE ".tar.gz");
  for (const char* bundle :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem",
        "/etc/ssl/cert.pem"}) {
    MakeBareRoot(/*with_authority=*/false);
    EXPECT_THAT(Explain().err, HasSubstr("its certificate was refused"));
    Put(bundle, plane().Config(Account::kAdmin).certificate_authority_pem);
    const CommandResult result = Explain();
    EXPECT_EQ(result.exit_code, 0) << bundle << ": " << result.err;
  }
  Put("/other.pem", MakeLoopbackKeyPair().certificate_pem);
  EXPECT_THAT(Explain({"SSL_CERT_FILE=/other.pem"}).err, HasSubstr("its certificate was refused"));
}

TEST_F(ReleaseTest, TheImageRunsAsTheChartsPodAndDeletesANamespace) {
  const std::string layout = Unpack(NSCTL_DIST NSCTL_RELEASE ".oci.tar");
  Output({"umoci", "unpack", "--rootless", "--image", layout + ":" NSCTL_VERSION,
          root_.parent_path()});
  const auto blob = [&](const boost::json::value& descriptor) {
    const std::string path = absl::StrReplaceAll(StringAt(descriptor, "/digest"), {{":", "/"}});
    return boost::json::parse(ReadFile(layout + "/blobs/" + path));
  };
  const boost::json::value index = boost::json::parse(ReadFile(layout + "/index.json"));
  const boost::json::value image = blob(blob(index.at_pointer("/manifests/0")).at("config"));
  EXPECT_EQ(StringAt(image, "/architecture"), NSCTL_ARCHITECTURE);
  EXPECT_EQ(StringAt(image, "/config/User"), "65532:65532");

  InstallChart(plane(), NSCTL_DIST "nsctl-" NSCTL_VERSION ".tgz", "ops", "replicas=1");
  const PodInputs pod = ControllerInputs(admin(), "ops");
  ASSERT_TRUE(WaitForRights(plane(), pod.token));
  const ClusterConfig cluster = plane().Config(Account::kAdmin);
  Put(pod.config_path, pod.config);
  Put("/var/run/secrets/kubernetes.io/serviceaccount/token", pod.token);
  Put("/var/run/secrets/kubernetes.io/serviceaccount/ca.crt", cluster.certificate_authority_pem);

  const std::string probes = "127.0.0.1:" + std::to_string(FreePort());
  Words command = {StringAt(image, "/config/Entrypoint/0")};
  command.insert(command.end(), pod.arguments.begin(), pod.arguments.end());
  command.push_back("--metrics-bind-address=" + probes);
  Process container(
      InRoot({StringAt(image, "/config/Env/0"), "KUBERNETES_SERVICE_HOST=127.0.0.1",
              "KUBERNETES_SERVICE_PORT=" + cluster.server.substr(cluster.server.rfind(':') + 1)},
             command));
  AdminClient kubelet({.server = "http://" + probes});
  ASSERT_TRUE(WaitFor([&] { return kubelet.Send(Method::kGet, "/readyz").ok(); }))
      << container.Stderr();

  admin().CreateE2eNamespaces({"shop"});
  admin().DeleteNamespaces({"shop"});
  ASSERT_TRUE(admin().WaitUntilGone({"shop"})) << container.Stderr();
  EXPECT_THAT(ObjectsIn(admin(), {"shop"}), testing::IsEmpty());
  EXPECT_TRUE(admin().Exists("/apis/coordination.k8s.io/v1/namespaces/ops/leases/nsctl"));
  container.Signal(SIGTERM);
  EXPECT_EQ(container.Wait(), 0);
}

}  // namespace
}  // namespace nsctl::test
