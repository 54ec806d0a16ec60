// Times the deletion of namespaces of a given shape, as `nsctl bench` does. Link nsctl::bench.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "nsctl/cluster.h"
#include "nsctl/config.h"
#include "nsctl/settings.h"

namespace nsctl::bench {

struct NamedConfig {
  std::string name;
  ControllerConfig config;
};

struct Options {
  // A file or a folder of manifests: what each namespace holds. Empty means what an e2e test
  // leaves. A kustomization or a Helm chart is refused: render it first.
  std::filesystem::path shape;

  // For each contender; from 1 to 100,000.
  int namespaces = 100;

  // Namespaces deleted a second. Zero deletes them all at once.
  double rate = 0;

  // "stock" is a model of kube-controller-manager, or on a live cluster whatever that runs.
  // "nsctl" runs beside it: under the fence, or on a live cluster as fenced as that is. A
  // simulation also has "unfenced", and "alone" for nsctl in stock's place.
  std::vector<std::string> contenders = {"nsctl", "stock"};

  // For nsctl. It works on the benchmark's namespaces and takes no Lease, whatever this says.
  ControllerConfig controller;

  // An earlier result of the same mode, `namespaces`, `rate` and simulated cluster, and the share
  // by which a time or a count of requests of nsctl's may exceed its own. Empty compares nothing.
  std::filesystem::path baseline;
  double tolerance = 0.1;

  // On a live cluster, a contender is given up on once no namespace has gone for this long.
  Duration timeout = std::chrono::minutes(5);

  // Both are optional, and run on the calling thread. A note may hold text from the shape or the
  // cluster: escape it before it reaches a terminal.
  std::function<void(const std::string&)> on_note;
  // Polled by RunLive, which then cleans up and returns Cancelled.
  std::function<bool()> interrupted;

  // Read after `shape`, as part of it.
  std::vector<std::filesystem::path> more_shapes;

  // If there are any, they replace `controller`, and each of nsctl's contenders races with each:
  // "nsctl NAME".
  std::vector<NamedConfig> configs;

  // The rest is for a simulation. This is a saved live result, whose cluster is then simulated.
  // One whose samples disagree too much is refused.
  std::filesystem::path calibration;

  // These override the calibration. By default a pod stops in a fifteenth of its grace period, but
  // needs 2 s; a third party's finalizer is released after 1 s; and etcd replies in 5 ms.
  std::optional<Duration> pod_stop;
  std::optional<Duration> finalizer_delay;
  std::optional<Duration> etcd_latency;
};

struct Result {
  struct Run {
    std::string contender;
    // By their names in JSON, such as "seconds". What was not measured is absent.
    std::map<std::string, double> figures;
    // Seconds from the first deletion to each namespace's going, in order.
    std::vector<double> gone_after;
    // What to know before reading the figures, such as that stock set the pace. It may hold text
    // from the cluster.
    std::string note;
  };

  // A figure that the gate judged.
  struct Comparison {
    std::string contender;
    std::string figure;
    double baseline = 0;
    double now = 0;
  };

  bool simulated = true;
  int namespaces = 0;
  double rate = 0;
  // The objects of one namespace, by type: "pods", "deployments.apps".
  std::map<std::string, int> shape;
  // Where a contender has several, the table gives their median.
  std::vector<Run> runs;

  // One line for each regression, leak, or contender that did not finish. A gate passes on none.
  std::vector<std::string> findings;

  // Optional labels: a name for what was deleted, and what it ran on.
  std::string workload;
  std::string machine;

  // For a simulation: the version of its model, and what controllers added to `shape`.
  int model = 1;
  std::map<std::string, int> made;
  // For a live run: what was measured of the cluster itself, by its names in JSON.
  std::map<std::string, double> cluster;

  // For a simulation: what it took the cluster to be like, by its names in JSON.
  std::map<std::string, double> model_settings;
  // With a baseline, whether or not the gate passed.
  std::vector<Comparison> comparisons;
};

// The most that tuning may give the settings of these names. With only `qps`, `burst` is held to
// one second's worth.
struct LoadBound {
  std::optional<double> qps;
  std::optional<int> burst;
  std::optional<int> max_in_flight;
};

// Its times are simulated: until the last namespace has gone, or at a rate the p99 lag.
struct Advice {
  // Keys and values are as in a config file.
  struct Change {
    std::string key;
    std::string from;
    std::string to;
  };
  // Settings that can cost safety, and so are not in `config`.
  struct Declaration {
    std::map<std::string, std::string> settings;
    // With these on top of `config`.
    double seconds = 0;
    std::string requirement;
  };

  int namespaces = 0;
  double rate = 0;
  // Options::controller, with `changes`.
  ControllerConfig config;
  std::vector<Change> changes;
  // With the settings given, with the defaults and with `config`, all held within the bound.
  double given_seconds = 0;
  double default_seconds = 0;
  double seconds = 0;
  bool defaults_are_as_good = false;
  std::vector<Declaration> declarations;
};

// These block. InvalidArgument is for the options, the shape or the baseline, and comes before
// anything is created on a cluster; it names the file and the line.

// Runs on the fake apiserver in virtual time. The same options give the same result.
absl::StatusOr<Result> Simulate(const Options& options = {});

// Creates, deletes and cleans up namespaces of its own, and changes nothing else.
absl::StatusOr<Result> RunLive(const ClusterConfig& cluster, const Options& options = {});

// Searches the settings that cost no safety, in about twenty simulations of one of nsctl's
// contenders.
absl::StatusOr<Advice> Tune(const Options& options, const LoadBound& bound = {});

// A table and a chart for a terminal; the versioned form that serves as a baseline; the chart.
std::string ToText(const Result& result);
std::string ToJson(const Result& result);
std::string ToSvg(const Result& result);

// A config file with the findings as comments, and the same as JSON. `rest` gives the settings
// that are not a controller's.
std::string ToText(const Advice& advice, const Settings& rest = {});
std::string ToJson(const Advice& advice, const Settings& rest = {});

}  // namespace nsctl::bench
