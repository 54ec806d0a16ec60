// Times the deletion of namespaces of a given shape, as `nsctl bench` does. Link nsctl::bench.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "nsctl/cluster.h"
#include "nsctl/config.h"

namespace nsctl::bench {

struct Options {
  // Kubernetes manifests of what each namespace holds. Empty means what an e2e test leaves.
  std::filesystem::path shape;

  // For each contender; from 1 to 100,000.
  int namespaces = 100;

  // Namespaces deleted a second. Zero deletes them all at once.
  double rate = 0;

  // "stock" is a model of kube-controller-manager, or on a live cluster whatever that runs.
  std::vector<std::string> contenders = {"nsctl", "stock"};

  // For "nsctl". It works on the benchmark's namespaces and takes no Lease, whatever this says.
  ControllerConfig controller;

  // An earlier result of the same mode, `namespaces` and `rate`, and the share by which a time or
  // a count of requests may exceed its own. Empty compares nothing.
  std::filesystem::path baseline;
  double tolerance = 0.1;

  // On a live cluster, a contender is given up on once no namespace has gone for this long.
  Duration timeout = std::chrono::minutes(5);

  // Both are optional, and run on the calling thread. A note may hold text from the shape or the
  // cluster: escape it before it reaches a terminal.
  std::function<void(const std::string&)> on_note;
  // Polled by RunLive, which then cleans up and returns Cancelled.
  std::function<bool()> interrupted;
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
};

// Both block. InvalidArgument is for the options, the shape or the baseline, and comes before
// anything is created on a cluster; it names the file and the line.

// Runs on the fake apiserver in virtual time. The same options give the same result.
absl::StatusOr<Result> Simulate(const Options& options = {});

// Creates, deletes and cleans up namespaces of its own, and changes nothing else.
absl::StatusOr<Result> RunLive(const ClusterConfig& cluster, const Options& options = {});

// A table and a chart for a terminal; the versioned form that serves as a baseline; the chart.
std::string ToText(const Result& result);
std::string ToJson(const Result& result);
std::string ToSvg(const Result& result);

}  // namespace nsctl::bench
